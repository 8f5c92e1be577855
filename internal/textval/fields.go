package textval

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Field is a struct field that stands for a column or a key.
type Field struct {
	Name   string
	Type   reflect.Type
	Offset uintptr
	// Optional allows the column to be missing. The options omitempty and
	// omitzero imply it, since they leave the column out.
	Optional, OmitEmpty, OmitZero bool
	// Quoted is JSON's "string" option.
	Quoted bool
}

// Fields lists the exported fields of a struct, with those of embedded structs
// in their place. Names come from the given tag, else the tag "millrace", else
// the field.
func Fields(t reflect.Type, tag string) ([]Field, error) {
	fields, err := appendFields(nil, t, tag, 0)
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 && t.NumField() > 0 {
		return nil, fmt.Errorf("%v has no exported field", t)
	}
	seen := map[string]bool{}
	for _, f := range fields {
		if seen[f.Name] {
			return nil, fmt.Errorf("%v has two fields named %q", t, f.Name)
		}
		seen[f.Name] = true
	}
	return fields, nil
}

func appendFields(fields []Field, t reflect.Type, tag string, base uintptr) ([]Field, error) {
	for f := range t.Fields() {
		own, shared := f.Tag.Get(tag), f.Tag.Get("millrace")
		if own == "-" || own == "" && shared == "-" {
			continue
		}
		ownParts, sharedParts := strings.Split(own, ","), strings.Split(shared, ",")
		name, options := ownParts[0], slices.Concat(ownParts[1:], sharedParts[1:])
		if name == "" && shared != "-" {
			name = sharedParts[0]
		}
		if f.Anonymous && name == "" && !IsScalar(f.Type) {
			if f.Type.Kind() == reflect.Struct {
				var err error
				if fields, err = appendFields(fields, f.Type, tag, base+f.Offset); err != nil {
					return nil, err
				}
				continue
			}
			if f.Type.Kind() == reflect.Pointer && !IsScalar(f.Type.Elem()) {
				return nil, fmt.Errorf("%v embeds the pointer %v: embed the struct itself, or name it with a tag", t, f.Type)
			}
		}
		if !f.IsExported() {
			if f.Name == "_" || f.Type.Size() == 0 {
				continue
			}
			return nil, fmt.Errorf("%v: field %s is unexported, and would be lost: export it, or tag it `millrace:\"-\"`", t, f.Name)
		}
		if name == "" {
			name = f.Name
		}
		field := Field{Name: name, Type: f.Type, Offset: base + f.Offset, Quoted: slices.Contains(options, "string"),
			OmitEmpty: slices.Contains(options, "omitempty"), OmitZero: slices.Contains(options, "omitzero")}
		field.Optional = field.OmitEmpty || field.OmitZero || slices.Contains(options, "optional")
		fields = append(fields, field)
	}
	return fields, nil
}

// Fold returns the form in which names are compared: without case, spaces and
// underscores, and with accents composed.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '\ufeff' || r == '\u200b' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}

// Nullable reports whether t has a nil that can stand for null.
func Nullable(t reflect.Type) bool {
	k := t.Kind()
	return k == reflect.Pointer || k == reflect.Slice || k == reflect.Map || k == reflect.Interface
}
