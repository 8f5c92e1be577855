package main

import (
	"context"
	"flag"
	"fmt"
	"go/token"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/millrace/millrace/internal/value/arrays"
	"github.com/millrace/millrace/io/csvio"
	"github.com/millrace/millrace/sdk"
)

// usualNulls are null in a CSV column that a struct reads as a number, a time or a boolean.
var usualNulls = []string{"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "NaT", `\N`}

func structCommand(flags *flag.FlagSet) action {
	name, pkg := "Row", "main"
	identifier := func(to *string) func(string) error {
		return func(text string) error {
			if *to = text; !token.IsIdentifier(text) || text == "_" {
				return fmt.Errorf("%q is not a name in Go", text)
			}
			return nil
		}
	}
	flags.Func("name", "the struct's `name` (default Row)", identifier(&name))
	flags.Func("package", "the `name` of its package (default main)", identifier(&pkg))
	pointers := flags.Bool("pointers", false, "make a pointer of every column that could be null, and do not look which are")
	return func(ctx context.Context, t *tableCommand) ([]byte, error) {
		given := t.CSV
		t.CSV = slices.Insert(slices.Clone(given), 0, csvio.NullValues(usualNulls...))
		b, err := t.begin(ctx, 0)
		if err != nil {
			return nil, err
		} else if b.schema.NumFields() == 0 {
			return nil, fmt.Errorf("%s has no columns to make a struct of", t.path)
		}
		var seen *nulls
		if t.CSV = given; !*pointers {
			if seen, err = t.findNulls(ctx, b.schema); err != nil {
				return nil, err
			}
		}
		return goSource(pkg, name, t.readCall(name), b.schema.Fields(), seen)
	}
}

// findNulls reads the whole table.
func (t *tableCommand) findNulls(ctx context.Context, schema *arrow.Schema) (*nulls, error) {
	var mu sync.Mutex
	seen := new(nulls)
	_, err := t.run(ctx, func(records sdk.Collection[arrow.Record]) error {
		sdk.Do(records, func(_ *sdk.Context, rec arrow.Record, _ func(struct{})) error {
			mu.Lock()
			defer mu.Unlock()
			for _, f := range schema.Fields() {
				at, here := schema.FieldIndices(f.Name)[0], rec.Schema().FieldIndices(f.Name)
				// A column that is text only without usualNulls has one of them.
				if n := seen.child(at); len(here) == 0 || !arrow.TypeEqual(f.Type, rec.Column(here[0]).DataType()) {
					n.found = true
				} else {
					n.look(rec.Column(here[0]), nil)
				}
			}
			return nil
		})
		return nil
	})
	return seen, err
}

// readCall returns the Go that reads the table as the command did.
func (t *tableCommand) readCall(name string) string {
	arguments := []string{"p", "path"}
	for _, option := range t.Code {
		if t.Format == "csv" {
			arguments = append(arguments, option)
		} else if rest, ok := strings.CutPrefix(option, "csvio.Encoding"); ok && t.Format == "jsonl" {
			arguments = append(arguments, "jsonio.Encoding"+rest)
		}
	}
	return fmt.Sprintf("%sio.Read[%s](%s)", strings.TrimSuffix(t.Format, "l"), name, strings.Join(arguments, ", "))
}

// nulls tells where in a column nulls have been seen. A nil one has not looked.
type nulls struct {
	found bool
	// months says that an interval has some, which no duration can hold.
	months   bool
	children []*nulls
}

func (n *nulls) child(i int) *nulls {
	if n == nil {
		return nil
	}
	for len(n.children) <= i {
		n.children = append(n.children, new(nulls))
	}
	return n.children[i]
}

// has reports whether a field must be able to hold a null.
func (n *nulls) has(f arrow.Field) bool {
	if n == nil {
		return f.Nullable
	}
	return n.found
}

// look goes through an array. Hidden, if set, tells the slots whose struct is null.
func (n *nulls) look(a arrow.Array, hidden func(i int) bool) {
	absent := func(i int) bool { return a.IsNull(i) || hidden != nil && hidden(i) }
	for i := 0; !n.found && a.NullN() > 0 && i < a.Len(); i++ {
		n.found = a.IsNull(i) && (hidden == nil || !hidden(i))
	}
	switch a := a.(type) {
	case *array.Null:
		n.found = true
	case *array.MonthDayNanoInterval:
		for i := range a.Len() {
			n.months = n.months || !absent(i) && a.Value(i).Months != 0
		}
	case array.ExtensionArray:
		n.look(a.Storage(), hidden)
	case *array.Dictionary:
		n.look(a.Dictionary(), nil)
	case *array.Struct:
		for i := range arrays.Children(a.DataType()) {
			n.child(i).look(a.Field(i), absent)
		}
	case array.ListLike:
		n.child(0).look(a.ListValues(), nil)
	}
}
