package parquetio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/internal/arrowbind"
	"github.com/millrace/millrace/internal/columnio"
	"github.com/millrace/millrace/internal/parquet"
)

// plan says which columns of a file are read, and where they go.
type plan struct {
	footer  *parquet.File
	columns []column
	leaves  int
	schema  *arrow.Schema // of records; nil for structs
	// complete tells that reading overwrites every field of a struct.
	complete bool
}

type column struct {
	node    *parquet.Node
	binding arrowbind.Binding
	// direct, if not nil, fills the field from the pages of leaf. Other
	// columns pass through Arrow arrays.
	direct filler
	leaf   *parquet.Node
}

func (c *column) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %q: %w", c.node.Field.Name, err)
}

func fieldsOf(footer *parquet.File) []arrow.Field {
	fields := make([]arrow.Field, len(footer.Columns))
	for i, c := range footer.Columns {
		fields[i] = c.Field
	}
	return fields
}

// newPlan binds a file to the struct T, or to records of the chosen columns.
func newPlan[T any](footer *parquet.File, choice arrowbind.Choice) (p *plan, err error) {
	p = &plan{footer: footer}
	if columnio.IsRecord[T]() {
		if p.schema, err = choice.Schema(fieldsOf(footer), nil); err != nil {
			return nil, err
		}
		for _, i := range choice.Columns {
			p.columns = append(p.columns, column{node: footer.Columns[i]})
		}
	} else if err := p.bind(reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	for _, c := range p.columns {
		if err := c.node.Err(); err != nil {
			return nil, c.wrap(err)
		}
		for range c.node.Leaves {
			p.leaves++
		}
	}
	return p, nil
}

func (p *plan) bind(t reflect.Type) error {
	bindings, err := arrowbind.Bind(t, tag, fieldsOf(p.footer))
	if err != nil {
		return err
	}
	var filled uintptr
	for _, b := range bindings {
		c := column{node: p.footer.Columns[b.Column].Project(b.Needs), binding: b}
		if c.direct, c.leaf = directFiller(c.node, b.Field.Type); c.direct != nil {
			filled += b.Field.Type.Size()
		}
		p.columns = append(p.columns, c)
	}
	p.complete = filled == t.Size()
	return nil
}

func (p *plan) check(g *parquet.RowGroup) error {
	if len(p.footer.Columns) == 0 && g.Rows > 0 {
		return errors.New("corrupt Parquet data: it has rows but no columns")
	}
	for _, c := range p.columns {
		if err := p.footer.Check(g, c.node); err != nil {
			return c.wrap(err)
		}
	}
	return nil
}

// hasDistantInt96 looks for a timestamp that nanoseconds cannot express.
func (p *plan) hasDistantInt96(ctx context.Context, r io.ReaderAt) (bool, error) {
	for _, c := range p.columns {
		for leaf := range c.node.Leaves {
			for i := 0; leaf.Physical() == parquet.Int96 && i < len(p.footer.Groups); i++ {
				if err := ctx.Err(); err != nil {
					return false, err
				}
				err := parquet.ScanInt96(r, p.footer, &p.footer.Groups[i], leaf)
				if errors.Is(err, parquet.ErrInt96Range) {
					return true, nil
				}
				if err != nil {
					return false, c.wrap(err)
				}
			}
		}
	}
	return false, nil
}
