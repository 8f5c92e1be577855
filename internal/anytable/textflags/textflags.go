// Package textflags gives a command a flag for each option that the errors of
// the CSV and JSON readers name.
package textflags

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/io/csvio"
	"github.com/millrace/millrace/io/jsonio"
)

// Options holds what the flags ask of each reader.
type Options struct {
	CSV  []csvio.ReadOption
	JSON []jsonio.ReadOption
	// Code has the options of CSV as Go source.
	Code []string
}

var flags = []struct {
	name, option, values string
	parse                func(string) (csvio.ReadOption, bool)
}{
	{"date-order", "DateOrder", "dmy or mdy", func(s string) (csvio.ReadOption, bool) {
		order, ok := map[string]csvio.Order{"dmy": csvio.DayFirst, "mdy": csvio.MonthFirst}[s]
		return csvio.DateOrder(order), ok
	}},
	{"time-layout", "TimeLayouts", "a Go time layout, excel-serial, unix-seconds or unix-millis", func(s string) (csvio.ReadOption, bool) {
		return csvio.TimeLayouts(s), s != ""
	}},
	{"time-zone", "TimeZone", "a name such as Europe/Berlin", func(s string) (csvio.ReadOption, bool) {
		zone, err := time.LoadLocation(s)
		return csvio.TimeZone(zone), err == nil
	}},
	{"decimal-mark", "DecimalMark", "a point or a comma", func(s string) (csvio.ReadOption, bool) {
		return csvio.DecimalMark(character(s)), s == "." || s == ","
	}},
	{"separator", "Separator", "one character", func(s string) (csvio.ReadOption, bool) {
		return csvio.Separator(character(s)), len(s) == 1
	}},
	{"encoding", "Encoding", "a name such as windows-1252", func(s string) (csvio.ReadOption, bool) {
		return csvio.Encoding(s), true
	}},
	{"header-line", "HeaderLine", "a line number", func(s string) (csvio.ReadOption, bool) {
		n, err := strconv.Atoi(s)
		return csvio.HeaderLine(n), err == nil
	}},
	{"column-names", "ColumnNames", "names with commas between them", func(s string) (csvio.ReadOption, bool) {
		return csvio.ColumnNames(strings.Split(s, ",")...), s != ""
	}},
	{"comments", "Comments", "what a comment starts with, such as #", func(s string) (csvio.ReadOption, bool) {
		return csvio.Comments(s), s != ""
	}},
	{"escapes", "BackslashEscapes", "backslash", func(s string) (csvio.ReadOption, bool) {
		return csvio.BackslashEscapes(), s == "backslash"
	}},
	{"quoting", "Quoting", "on or off", func(s string) (csvio.ReadOption, bool) {
		return csvio.Quoting(s == "on"), s == "on" || s == "off"
	}},
	{"nulls", "NullValues", "texts that stand for null, such as NA, with commas between them", func(s string) (csvio.ReadOption, bool) {
		return csvio.NullValues(strings.Split(s, ",")...), s != ""
	}},
	{"totals", "KeepTotals", "keep or skip", func(s string) (csvio.ReadOption, bool) {
		return csvio.KeepTotals(s == "keep"), s == "keep" || s == "skip"
	}},
}

func character(s string) rune { return []rune(s + " ")[0] }

// arguments returns, as Go source, those that a flag's value gives its option.
func arguments(option, value string) string {
	switch option {
	case "DateOrder":
		return map[string]string{"dmy": "csvio.DayFirst", "mdy": "csvio.MonthFirst"}[value]
	case "TimeZone":
		return "zone"
	case "DecimalMark", "Separator":
		return strconv.QuoteRune(character(value))
	case "HeaderLine":
		return value
	case "BackslashEscapes":
		return ""
	case "Quoting", "KeepTotals":
		return strconv.FormatBool(value == "on" || value == "keep")
	case "ColumnNames", "NullValues":
		return strings.ReplaceAll(strconv.Quote(value), ",", `", "`)
	}
	return strconv.Quote(value)
}

// Add adds the flags to fs. The options are there once it has been parsed.
func Add(fs *flag.FlagSet) *Options {
	options := new(Options)
	for _, f := range flags {
		fs.Func(f.name, "the reader's "+f.option+" option: "+f.values, func(s string) error {
			option, ok := f.parse(s)
			if !ok {
				return errors.New("use " + f.values)
			}
			options.Code = append(options.Code, "csvio."+f.option+"("+arguments(f.option, s)+")")
			if options.CSV = append(options.CSV, option); f.option == "Encoding" {
				options.JSON = append(options.JSON, jsonio.Encoding(s))
			}
			return nil
		})
	}
	return options
}

// WithHint adds, to an error that names options, the flags that set them.
func WithHint(err error) error {
	var hints []string
	for _, f := range flags {
		if err != nil && strings.Contains(err.Error(), "the "+f.option+" option") {
			hints = append(hints, "-"+f.name+": "+f.values)
		}
	}
	if hints == nil {
		return err
	}
	return fmt.Errorf("%w (here the flag %s)", err, strings.Join(hints, "; "))
}
