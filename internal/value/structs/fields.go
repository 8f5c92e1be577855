// Package structs says what a user's struct means to the file formats: which
// fields are columns, what they are called, what their tags ask for, and which
// types can be null or spell themselves. Every format asks here, so that a
// struct means the same in all of them.
//
// Start with [Fields].
package structs

import (
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Field is a struct field that stands for a column or a key.
type Field struct {
	// Name is the column's name, and GoName the field's.
	Name, GoName string
	Type         reflect.Type
	Tag          reflect.StructTag
	// Offset counts from the start of the outermost struct.
	Offset uintptr
	Options
}

// Fields lists the columns of a struct in a format: "csv", "json", "parquet" or
// "arrow". A field is named by the format's tag, else by the tag "millrace",
// else by itself, and the name "-" skips it.
//
// The fields of an embedded struct take its place, unless a tag names it or it
// is one value: a time, a [Wrapper] or a type that is spelled as text. A field
// that would be lost, being unexported or sharing a name, is an error. Only a
// struct that declares no field at all gives an empty list.
func Fields(t reflect.Type, format string) ([]Field, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("a row must be a struct, and %v is not", t)
	}
	fields, err := appendFields(nil, t, format, 0)
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 && t.NumField() > 0 {
		return nil, fmt.Errorf("%v has no exported fields", t)
	}
	seen := make(map[string]string, len(fields))
	for _, f := range fields {
		if other, ok := seen[f.Name]; ok {
			return nil, fmt.Errorf("%v has two fields named %q: %s and %s", t, f.Name, other, f.GoName)
		}
		seen[f.Name] = f.GoName
	}
	return fields, nil
}

func appendFields(fields []Field, t reflect.Type, format string, base uintptr) ([]Field, error) {
	for f := range t.Fields() {
		name, skipped := nameOf(f.Tag, format)
		embedded := f.Anonymous && name == ""
		switch {
		case skipped:
		case embedded && hasColumns(f.Type):
			var err error
			if fields, err = appendFields(fields, f.Type, format, base+f.Offset); err != nil {
				return nil, err
			}
		case embedded && f.Type.Kind() == reflect.Pointer && hasColumns(f.Type.Elem()):
			return nil, fmt.Errorf("%v embeds the pointer %v: embed the struct itself, or name it with a tag", t, f.Type)
		case f.IsExported():
			options, err := optionsOf(f, format)
			if err != nil {
				return nil, fmt.Errorf("%v: field %s: %w", t, f.Name, err)
			}
			if name == "" {
				name = f.Name
			}
			fields = append(fields, Field{Name: name, GoName: f.Name, Type: f.Type, Tag: f.Tag, Offset: base + f.Offset, Options: options})
		case holdsData(f):
			return nil, fmt.Errorf("%v: field %s is unexported, and would be lost: export it, or tag it `millrace:\"-\"`", t, f.Name)
		}
	}
	return fields, nil
}

func nameOf(tag reflect.StructTag, format string) (name string, skipped bool) {
	own, shared := tag.Get(format), tag.Get(sharedTag)
	if own == "-" || own == "" && shared == "-" {
		return "", true
	}
	if name, _ = splitTag(own); name == "" && shared != "-" {
		name, _ = splitTag(shared)
	}
	return name, false
}

// splitTag parts a tag's name from its options. A name that has a comma is put in single quotes.
func splitTag(tag string) (name, options string) {
	if rest, quoted := strings.CutPrefix(tag, "'"); quoted {
		if name, options, closed := strings.Cut(rest+",", "',"); closed && strings.Contains(name, ",") {
			return name, strings.TrimSuffix(options, ",")
		}
	}
	name, options, _ = strings.Cut(tag, ",")
	return name, options
}

func holdsData(f reflect.StructField) bool { return f.Name != "_" && f.Type.Size() > 0 }

// hasColumns reports whether t is a struct that is more than one value.
func hasColumns(t reflect.Type) bool {
	_, wraps := WrapperOf(t)
	return t.Kind() == reflect.Struct && !wraps && !IsText(t)
}

// Fold returns the form in which names are compared when none matches exactly:
// without case, spaces and underscores, and with accents composed. Underscores
// in front stay, since they mark another column: "_id" is not "id".
func Fold(name string) string {
	begun := false
	return strings.Map(func(r rune) rune {
		if r == '_' && begun || r == '\ufeff' || r == '\u200b' || unicode.IsSpace(r) {
			return -1
		}
		begun = r != '_'
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}
