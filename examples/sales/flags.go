package main

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/io/csvio"
)

// csvFlags override the reader's guesses. Each stands for one option.
var csvFlags = []struct {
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
	{"decimal-mark", "DecimalMark", "a point or a comma", func(s string) (csvio.ReadOption, bool) {
		return csvio.DecimalMark(character(s)), s == "." || s == ","
	}},
	{"separator", "Separator", "one character", func(s string) (csvio.ReadOption, bool) {
		return csvio.Separator(character(s)), len(s) == 1
	}},
	{"encoding", "Encoding", "a name such as windows-1251", func(s string) (csvio.ReadOption, bool) {
		return csvio.Encoding(s), true
	}},
	{"header-line", "HeaderLine", "a line number", func(s string) (csvio.ReadOption, bool) {
		n, err := strconv.Atoi(s)
		return csvio.HeaderLine(n), err == nil
	}},
}

func character(s string) rune { return []rune(s + " ")[0] }

func addCSVFlags(fs *flag.FlagSet) *[]csvio.ReadOption {
	options := &[]csvio.ReadOption{csvio.TrimSpace(true)}
	for _, f := range csvFlags {
		fs.Func(f.name, "the reader's "+f.option+" option: "+f.values, func(s string) error {
			option, ok := f.parse(s)
			if !ok {
				return errors.New("use " + f.values)
			}
			*options = append(*options, option)
			return nil
		})
	}
	return options
}

// withFlagHint adds, to an error that names an option, the flag that sets it.
func withFlagHint(err error) error {
	for _, f := range csvFlags {
		if err != nil && strings.Contains(err.Error(), "the "+f.option+" option") {
			return fmt.Errorf("%w (here the flag -%s: %s)", err, f.name, f.values)
		}
	}
	return err
}
