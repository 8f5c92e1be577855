// Convert rewrites Parquet, Arrow, CSV or JSON files in another of those
// formats. It needs no struct: the data keeps its own schema, and travels as
// Arrow record batches. It is `millrace convert` with the flags of every runner.
//
//	go run ./examples/convert -input examples/sales/sales.csv -output sales -to parquet
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/millrace/millrace/internal/anytable"
	"github.com/millrace/millrace/internal/anytable/textflags"
	"github.com/millrace/millrace/runner"
	"github.com/millrace/millrace/sdk"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "convert:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	fs := flag.NewFlagSet("convert", flag.ExitOnError)
	input := fs.String("input", "", "a file, a directory or a glob")
	in, out, flags := anytable.AddInput(fs), anytable.AddOutput(fs), runner.AddFlags(fs)
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *input == "" || out.Dir == "" || out.Format == "" {
		return errors.New("-input, -output and -to are required")
	}
	p := sdk.NewPipeline()
	records, err := in.Read(ctx, p, *input)
	if err != nil {
		return err
	}
	if err := out.Write(records); err != nil {
		return err
	}
	_, err = flags.Run(ctx, p)
	return textflags.WithHint(err)
}
