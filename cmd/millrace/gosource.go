package main

import (
	"fmt"
	"go/format"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/decimal"
	"github.com/millrace/millrace/internal/format/jsonval"
	"github.com/millrace/millrace/internal/value/arrays"
)

// generator writes the Go types of a schema.
type generator struct {
	declarations []string
	names        map[string]bool
	imports      map[string]bool
}

// goSource returns a Go file with a struct for some columns.
func goSource(pkg, name, call string, fields []arrow.Field, seen *nulls) ([]byte, error) {
	g := &generator{names: map[string]bool{}, imports: map[string]bool{}}
	g.declare(name, "is a row of a table. Read it with\n//\n//\t"+call, fields, seen)
	var imports string
	for _, path := range slices.Sorted(maps.Keys(g.imports)) {
		imports += fmt.Sprintf("import %q\n", path)
	}
	return format.Source(fmt.Appendf(nil, "package %s\n\n%s\n%s", pkg, imports, strings.Join(g.declarations, "\n")))
}

// declare adds a struct, and returns its name.
func (g *generator) declare(name, doc string, fields []arrow.Field, seen *nulls) string {
	name, at := unique(g.names, name), len(g.declarations)
	g.declarations = append(g.declarations, "")
	text, taken, columns := fmt.Sprintf("// %s %s\ntype %[1]s struct {\n", name, doc), map[string]bool{}, map[string]int{}
	for _, f := range fields {
		columns[f.Name]++
	}
	for i, f := range fields {
		field := unique(taken, goName(f.Name))
		goType, option := g.typeOf(name+field, f, seen.child(i))
		if tag, ok := tagFor(f.Name, option); ok && goType != "" && columns[f.Name] == 1 {
			text += fmt.Sprintf("%s %s %s\n", field, goType, tag)
		} else {
			text += fmt.Sprintf("// No field can read the column %+q, of type %+q.\n", f.Name, typeName(f))
		}
	}
	g.declarations[at] = text + "}\n"
	return name
}

// typeOf returns the Go type of a column, or "", and any option for its tag.
func (g *generator) typeOf(name string, f arrow.Field, seen *nulls) (goType, option string) {
	dt := arrays.Values(f.Type)
	kids := arrays.Children(dt)
	switch {
	case jsonval.HoldsJSON(f):
		g.imports["encoding/json"] = true
		return "json.RawMessage", ""
	case seen != nil && seen.months:
		return "", ""
	case dt.ID() == arrow.STRUCT:
		goType = g.declare(name, "is a nested struct.", kids, seen)
	case dt.ID() == arrow.MAP && isMapKey(arrays.Children(kids[0].Type)[0].Type):
		pair := arrays.Children(kids[0].Type)
		key, _ := g.scalar(pair[0])
		value, option := g.typeOf(name, pair[1], seen.child(0).child(1))
		return holding("map["+key+"]", value), option
	case len(kids) == 1:
		element, option := g.typeOf(name, kids[0], seen.child(0))
		return holding("[]", element), option
	default:
		goType, option = g.scalar(f)
	}
	if seen.has(f) && goType != "[]byte" {
		goType = holding("*", goType)
	}
	return goType, option
}

func holding(container, element string) string {
	if element == "" {
		return ""
	}
	return container + element
}

func isMapKey(dt arrow.DataType) bool { return arrays.IsString(dt) || arrow.IsInteger(dt.ID()) }

func (g *generator) scalar(f arrow.Field) (goType, option string) {
	switch dt := arrays.Values(f.Type).(type) {
	case *arrow.BooleanType:
		return "bool", ""
	case *arrow.Float16Type:
		return "float32", ""
	case *arrow.NullType:
		return "string", ""
	case *arrow.FixedSizeBinaryType:
		if arrays.IsUUID(f) {
			return "string", ""
		}
		return fmt.Sprintf("[%d]byte", dt.ByteWidth), ""
	case arrow.DecimalType:
		if dt.GetPrecision() > decimal.MaxDigits || dt.GetScale() < 0 || dt.GetScale() > dt.GetPrecision() {
			return "string", ""
		}
		g.imports["github.com/millrace/millrace/decimal"] = true
		return "decimal.Decimal", fmt.Sprintf(",decimal=%d.%d", dt.GetPrecision(), dt.GetScale())
	case *arrow.Date32Type, *arrow.Date64Type:
		goType, option = "time.Time", ",date"
	case *arrow.TimestampType:
		if goType = "time.Time"; dt.Unit == arrow.Nanosecond {
			option = ",nanos"
		}
	case *arrow.Time32Type, *arrow.Time64Type, *arrow.DurationType, *arrow.DayTimeIntervalType, *arrow.MonthDayNanoIntervalType:
		goType = "time.Duration"
	default:
		switch {
		case arrays.IsString(dt):
			return "string", ""
		case arrays.IsBytes(dt):
			return "[]byte", ""
		case arrays.IsNumber(dt):
			return dt.Name(), ""
		}
		return "", ""
	}
	g.imports["time"] = true
	return goType, option
}

// tagFor returns the tag that names a column in every format, if one can.
func tagFor(name, option string) (tag string, ok bool) {
	ok = name != "" && !strings.Contains(name, "',")
	if strings.Contains(name, ",") {
		name = "'" + name + "'"
	} else if name == "-" && option == "" {
		option = ","
	}
	if tag = "millrace:" + strconv.Quote(name+option); strconv.CanBackquote(tag) {
		return "`" + tag + "`", ok
	}
	return strconv.Quote(tag), ok
}

var initialisms = []string{"API", "CPU", "HTTP", "ID", "IP", "JSON", "SKU", "SQL", "URI", "URL", "UTC", "UUID"}

// goName makes an exported name of a column's.
func goName(column string) (name string) {
	for word := range strings.FieldsFuncSeq(column, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		upper := strings.ToUpper(word)
		if word == upper {
			word = strings.ToLower(word)
		}
		letters := []rune(word)
		if letters[0] = unicode.ToUpper(letters[0]); slices.Contains(initialisms, upper) {
			letters = []rune(upper)
		}
		name += string(letters)
	}
	if !token.IsExported(name) {
		return "Column" + name
	}
	return name
}

// unique takes a name, with a number after it if it is taken.
func unique(taken map[string]bool, name string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprint(name, n)
	}
	taken[free] = true
	return free
}
