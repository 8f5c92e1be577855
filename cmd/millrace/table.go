package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/anytable"
	"github.com/millrace/millrace/internal/anytable/textflags"
	"github.com/millrace/millrace/internal/engine/sample"
	"github.com/millrace/millrace/internal/value/bytesize"
	"github.com/millrace/millrace/io/parquetio"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
)

// action is the work of a command about a table.
type action func(ctx context.Context, t *tableCommand) ([]byte, error)

// tableCommands declare their own flags.
var tableCommands = map[string]func(*flag.FlagSet) action{
	"head": headCommand, "schema": schemaCommand, "stats": statsCommand, "struct": structCommand, "convert": convertCommand,
}

// tableCommand is a command about a table.
type tableCommand struct {
	*anytable.Input
	do     action
	path   string
	memory int64
	stdout io.Writer
}

func parseTable(name string, args []string, stdout io.Writer) (_ command, usage string, _ error) {
	var text strings.Builder
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	t := &tableCommand{Input: anytable.AddInput(flags), do: tableCommands[name](flags), stdout: stdout}
	flags.Func("memory", "the memory budget, a `size` such as 256MiB (default: half of what is available)", func(size string) (err error) {
		t.memory, err = bytesize.Parse(size)
		return err
	})
	flags.SetOutput(&text)
	flags.PrintDefaults()
	flags.SetOutput(io.Discard)
	usage = fmt.Sprintf("Usage: millrace %s [flags] PATH\n", name)
	words, err := parseAnywhere(flags, args)
	if output := flags.Lookup("output"); output != nil {
		if usage = strings.Replace(usage, "PATH", "PATH OUTPUT", 1); len(words) == 2 && output.Value.String() == "" {
			words, err = words[:1], output.Value.Set(words[1])
		} else if err == nil && output.Value.String() == "" {
			err = errors.New("convert takes a path and an output directory: quote a glob")
		}
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		return nil, usage + text.String(), err
	case err == nil && (len(words) != 1 || words[0] == ""):
		err = fmt.Errorf("%s takes one path: quote a glob or a name with spaces", name)
	case err == nil:
		t.path = words[0]
	}
	return t, usage + fmt.Sprintf("See millrace %s -h for the flags.\n", name), err
}

func (t *tableCommand) execute(ctx context.Context) ([]byte, error) {
	out, err := t.do(ctx, t)
	// The steps are the command's own, and mean nothing to its user.
	if step, ok := errors.AsType[*graph.StepError](err); ok {
		err = step.Err
	}
	return out, textflags.WithHint(err)
}

// run runs a pipeline that starts with the table's records.
func (t *tableCommand) run(ctx context.Context, build func(sdk.Collection[arrow.Record]) error) (*sdk.Result, error) {
	p := sdk.NewPipeline()
	records, err := t.Read(ctx, p, t.path)
	if err != nil {
		return nil, err
	} else if err := build(records); err != nil {
		return nil, err
	}
	return p.Run(ctx, adaptive.New(adaptive.Memory(t.memory)))
}

// beginning is the start of a table. Rows counts all of it, if its files tell.
type beginning struct {
	schema  *arrow.Schema
	records []arrow.Record
	rows    int64
}

// glance is begin for a quick look. It gives INT96 times in microseconds, since to choose their unit takes a pass over them.
func (t *tableCommand) glance(ctx context.Context, rows int64) (beginning, error) {
	t.Parquet = append(t.Parquet, parquetio.Int96Unit(arrow.Microsecond))
	return t.begin(ctx, rows)
}

// begin reads until it has the schema and so many rows.
func (t *tableCommand) begin(ctx context.Context, rows int64) (b beginning, _ error) {
	p := sdk.NewPipeline()
	if _, err := t.Read(ctx, p, t.path); err != nil {
		return b, err
	}
	g, err := p.Graph()
	if err != nil {
		return b, err
	}
	session, err := graph.Begin(ctx, g, 1)
	if err != nil {
		return b, err
	}
	plan := session.Sources[0]
	if b.schema = arrow.NewSchema(nil, nil); t.Format == "parquet" {
		b.rows = plan.Rows
	}
	err = sample.Read(ctx, g.Nodes[0], plan.Splits, func(_ int, batch graph.Batch) error {
		for _, rec := range graph.Rows[arrow.Record](batch.Values) {
			n := min(rec.NumRows(), rows)
			if b.schema, b.records, rows = rec.Schema(), append(b.records, rec.NewSlice(0, n)), rows-n; rows == 0 {
				return sample.ErrEnough
			}
		}
		return nil
	})
	return b, err
}
