package arrowbind

import (
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// Choice is the columns of one file that make up a record. It is plain
// encodable data.
type Choice struct {
	Columns  []int
	Names    []string
	Nullable []bool
}

// Choose picks the named columns, or all if there are no names, from each of
// some files, so that all give records of one schema: that of the first file,
// with a column nullable if it is in any. On failure it tells which file.
func Choose(files [][]arrow.Field, names []string) (choices []Choice, bad int, err error) {
	var first []arrow.Field
	var shared Choice
	for i, columns := range files {
		if shared.Columns, err = choose(columns, names, first, i == 0); err != nil {
			return nil, i, err
		}
		if i == 0 {
			for _, c := range shared.Columns {
				first, shared.Names = append(first, columns[c]), append(shared.Names, columns[c].Name)
			}
			shared.Nullable = make([]bool, len(first))
		}
		for j, c := range shared.Columns {
			if !arrow.TypeEqual(columns[c].Type, first[j].Type) {
				return nil, i, fmt.Errorf("column %q is %v, but %v in the first file", columns[c].Name, columns[c].Type, first[j].Type)
			}
			shared.Nullable[j] = shared.Nullable[j] || columns[c].Nullable
		}
		choices = append(choices, shared)
	}
	return choices, 0, nil
}

func choose(columns []arrow.Field, names []string, first []arrow.Field, isFirst bool) ([]int, error) {
	var chosen []int
	if len(names) == 0 {
		if isFirst || slices.EqualFunc(columns, first, func(a, b arrow.Field) bool { return a.Name == b.Name }) {
			for i := range columns {
				chosen = append(chosen, i)
			}
			return chosen, nil
		}
		if len(columns) != len(first) {
			return nil, fmt.Errorf("it has %d columns, but the first file has %d: choose with the Columns option", len(columns), len(first))
		}
		for _, f := range first {
			names = append(names, f.Name)
		}
	}
	for _, name := range names {
		i, err := find(columns, name)
		switch {
		case err != nil:
			return nil, err
		case i < 0:
			return nil, missing(columns, name)
		case slices.Contains(chosen, i):
			return nil, fmt.Errorf("column %q is chosen twice", columns[i].Name)
		}
		chosen = append(chosen, i)
	}
	return chosen, nil
}

// Schema returns the schema of the records, given all the file's columns.
func (c Choice) Schema(columns []arrow.Field, meta *arrow.Metadata) (*arrow.Schema, error) {
	fields := make([]arrow.Field, len(c.Columns))
	for i, column := range c.Columns {
		if column < 0 || column >= len(columns) || i >= len(c.Names) || i >= len(c.Nullable) {
			return nil, fmt.Errorf("the split asks for column %d, which the file lacks", column)
		}
		fields[i] = columns[column]
		fields[i].Name, fields[i].Nullable = c.Names[i], c.Nullable[i]
	}
	return arrow.NewSchema(fields, meta), nil
}

// EmptyRecord returns a record with no rows.
func EmptyRecord(schema *arrow.Schema) arrow.Record {
	columns := make([]arrow.Array, schema.NumFields())
	for i := range columns {
		columns[i] = array.NewBuilder(memory.DefaultAllocator, schema.Field(i).Type).NewArray()
	}
	return array.NewRecord(schema, columns, 0)
}

// OneSchema holds the shards of an output to the schema of the first record
// that any of them sees. It is safe for concurrent use.
type OneSchema struct {
	mu     sync.Mutex
	schema *arrow.Schema
}

// Admit returns the output's schema, if the record has it but for metadata.
func (o *OneSchema) Admit(rec arrow.Record) (*arrow.Schema, error) {
	if rec == nil {
		return nil, fmt.Errorf("a record is nil")
	}
	got := rec.Schema()
	o.mu.Lock()
	if o.schema == nil {
		o.schema = got
	}
	want := o.schema
	o.mu.Unlock()
	if got == want {
		return want, nil
	}
	if got.NumFields() != want.NumFields() {
		return nil, fmt.Errorf("records differ in schema: one has %d columns, another %d", want.NumFields(), got.NumFields())
	}
	for i := range got.NumFields() {
		a, b := want.Field(i), got.Field(i)
		if a.Name != b.Name || a.Nullable != b.Nullable || !arrow.TypeEqual(a.Type, b.Type) {
			return nil, fmt.Errorf("records differ in schema: column %d is %s in one and %s in another", i+1, describe(a), describe(b))
		}
	}
	return want, nil
}

// Schema returns the output's schema, which is empty before any record.
func (o *OneSchema) Schema() *arrow.Schema {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.schema == nil {
		return arrow.NewSchema(nil, nil)
	}
	return o.schema
}

func describe(f arrow.Field) string {
	if f.Nullable {
		return fmt.Sprintf("%q (nullable %v)", f.Name, f.Type)
	}
	return fmt.Sprintf("%q (%v)", f.Name, f.Type)
}
