package csvio

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/format/textval"
	"github.com/millrace/millrace/internal/value/structs"
)

// bindFields returns, for each column, the index of its field or -1. An exact
// name outranks one that differs in case, spaces or underscores.
func bindFields(names []string, fields []structs.Field) ([]int, error) {
	bound, done := slices.Repeat([]int{-1}, len(names)), make([]bool, len(fields))
	// A field may name an unnamed or a repeated column as ReadBatches does.
	names = slices.Clone(names)
	for i, unique := range uniqueNames(names) {
		if unique != names[i] && slices.ContainsFunc(fields, func(f structs.Field) bool { return f.Name == unique }) {
			names[i] = unique
		}
	}
	for _, key := range []func(string) string{func(s string) string { return s }, structs.Fold} {
		columns := map[string][]int{}
		for i, name := range names {
			if bound[i] < 0 {
				columns[key(name)] = append(columns[key(name)], i)
			}
		}
		for i, f := range fields {
			switch at := columns[key(f.Name)]; {
			case done[i] || len(at) == 0 || bound[at[0]] >= 0:
			case len(at) > 1:
				return nil, fmt.Errorf("columns %d and %d both match %q", at[0]+1, at[1]+1, f.Name)
			default:
				bound[at[0]], done[i] = i, true
			}
		}
	}
	return bound, nil
}

// needsValue reports whether no row can do without the field's column.
func needsValue(f structs.Field) bool { return !f.Optional && !structs.Nullable(f.Type) }

// missingColumns returns an error that lists the fields for which missing holds, if any.
func missingColumns(p part, fields []structs.Field, missing func(i int) bool) error {
	var lacks, has []string
	for i, f := range fields {
		if missing(i) {
			lacks = append(lacks, fmt.Sprintf("%q", f.Name))
		}
	}
	if lacks == nil {
		return nil
	}
	names := p.dialect.names
	for _, name := range names[:min(len(names), 20)] {
		has = append(has, textval.Quote(name))
	}
	if len(has) < len(names) {
		has = append(has, "...")
	}
	return p.inHeader(fmt.Errorf("missing column %s: the header has %s", strings.Join(lacks, ", "), strings.Join(has, ", ")))
}

func (p part) inHeader(err error) error {
	return fmt.Errorf("%s:%d: %w", p.piece.File.Path, max(p.dialect.headerLines, 1), err)
}
