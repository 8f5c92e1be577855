// Command millrace looks at tables, converts them, and manages persistent results.
// Run it with no arguments for its usage. The exit status is 0 for success, 1 for a
// failure, and 2 for a mistake in the arguments.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/millrace/millrace/internal/value/show"
	_ "github.com/millrace/millrace/io/filesystem/azure"
	_ "github.com/millrace/millrace/io/filesystem/gcs"
	_ "github.com/millrace/millrace/io/filesystem/https"
	_ "github.com/millrace/millrace/io/filesystem/s3"
)

const usage = `Usage:

Tables of Parquet, Arrow, CSV or JSON. PATH is a file, a folder, a glob or a URL.
  millrace head    [-n ROWS] [-json] PATH       show the first rows
  millrace schema  [-json] PATH                 show the columns and their types
  millrace stats   [-json] PATH                 count nulls and values, and find ranges
  millrace struct  [-name T] [-package P] PATH  print a Go struct that reads the table
  millrace convert -to FORMAT PATH OUTPUT       write it in another format

Each has more flags: see millrace head -h.

Persistent results. DIR is their store, a path or a URL.
  millrace list    [-json] DIR                  show each result on a line
  millrace inspect [-json] [-verify] DIR NAME   show a result's types and files
  millrace drop    [-json] DIR NAME...          remove results

  -dir DIR   the store, in place of the first argument
  -verify    also read all the data and check its checksums
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal does not wait for the clean-up
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// command is one whose arguments have been parsed.
type command interface {
	// execute returns what to print, which there may be even with an error.
	execute(context.Context) ([]byte, error)
}

// parse also returns the usage that goes with its error.
func parse(args []string, stdout io.Writer) (command, string, error) {
	if len(args) > 0 && tableCommands[args[0]] != nil {
		return parseTable(args[0], args[1:], stdout)
	}
	r, err := parseRequest(args)
	return r, usage, err
}

// run returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	req, usage, err := parse(args, stdout)
	switch {
	case errors.Is(err, flag.ErrHelp):
		_, err = io.WriteString(stdout, usage)
	case err != nil:
		_, _ = fmt.Fprintf(stderr, "millrace: %s\n\n%s", show.Safe(err.Error()), usage)
		return 2
	default:
		var out []byte
		if out, err = req.execute(ctx); len(out) > 0 {
			if _, writeErr := stdout.Write(out); writeErr != nil {
				report(stderr, err)
				err = writeErr
			}
		}
	}
	if err != nil {
		report(stderr, err)
		return 1
	}
	return 0
}

// report prints an error on a line, or on several if it joins several.
func report(w io.Writer, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			report(w, err)
		}
	} else if err != nil {
		_, _ = fmt.Fprintf(w, "millrace: %s\n", show.Safe(err.Error()))
	}
}

// parseAnywhere takes flags before, between and after the other words, up to a "--".
func parseAnywhere(flags *flag.FlagSet, args []string) (words []string, err error) {
	for len(args) > 0 {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		rest := flags.Args()
		if used := len(args) - len(rest); len(rest) == 0 || used > 0 && args[used-1] == "--" {
			return append(words, rest...), nil
		}
		words, args = append(words, rest[0]), rest[1:]
	}
	return words, nil
}
