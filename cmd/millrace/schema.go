package main

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/internal/format/jsonval"
	"github.com/millrace/millrace/internal/value/arrays"
	"github.com/millrace/millrace/internal/value/show"
)

// column is one of a schema.
type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func columnOf(f arrow.Field) column { return column{f.Name, typeName(f)} }

// typeName is Arrow's name for a type, in a shorter form.
func typeName(f arrow.Field) string {
	dt := arrays.Values(f.Type)
	kids := arrays.Children(dt)
	switch id := dt.ID(); {
	case arrays.IsUUID(f):
		return "uuid"
	case jsonval.HoldsJSON(f):
		return "json"
	case arrays.IsString(dt):
		return "string"
	case id == arrow.MAP:
		pair := arrays.Children(kids[0].Type)
		return fmt.Sprintf("map<%s, %s>", typeName(pair[0]), typeName(pair[1]))
	case id == arrow.STRUCT:
		var fields []string
		for _, kid := range kids {
			fields = append(fields, kid.Name+": "+typeName(kid))
		}
		return "struct<" + strings.Join(fields, ", ") + ">"
	case len(kids) == 1:
		return "list<" + typeName(kids[0]) + ">"
	}
	return dt.String()
}

func schemaCommand(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print JSON")
	return func(ctx context.Context, t *tableCommand) ([]byte, error) {
		b, err := t.glance(ctx, 0)
		if err != nil {
			return nil, err
		}
		columns, rows := []column{}, [][]string{{"COLUMN", "TYPE"}}
		for _, f := range b.schema.Fields() {
			c := columnOf(f)
			columns, rows = append(columns, c), append(rows, []string{c.Name, c.Type})
		}
		if *asJSON {
			return formatJSON(struct {
				Format  string   `json:"format"`
				Rows    int64    `json:"rows,omitempty"`
				Columns []column `json:"columns"`
			}{t.Format, b.rows, columns}, nil)
		} else if b.rows > 0 {
			return fmt.Appendf(nil, "%s, %s rows\n\n%s", t.Format, show.Count(b.rows), table(rows)), nil
		}
		return fmt.Appendf(nil, "%s\n\n%s", t.Format, table(rows)), nil
	}
}
