// Command millrace lists, inspects and drops persistent results.
//
//	millrace list    [-json] DIR
//	millrace inspect [-json] [-verify] DIR NAME
//	millrace drop    [-json] DIR NAME...
//
// DIR is the store: a path, or a file:// or s3:// URL. It may also be given as
// -dir DIR. The exit status is 0 for success, 1 for a failure, and 2 for a
// mistake in the arguments.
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

	_ "github.com/millrace/millrace/io/filesystem/s3"
	"github.com/millrace/millrace/io/persistent"
)

const usage = `millrace manages the persistent results in a store.

Usage:
  millrace list    [-json] DIR                  show each result on a line
  millrace inspect [-json] [-verify] DIR NAME   show a result's types and files
  millrace drop    [-json] DIR NAME...          remove results

DIR is a path, or a file:// or s3:// URL.

Flags:
  -dir DIR   the store, in place of the first argument
  -json      print JSON
  -verify    also read all the data and check its checksums
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal does not wait for the clean-up
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	req, err := parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		_, err = io.WriteString(stdout, usage)
	case err != nil:
		_, _ = fmt.Fprintf(stderr, "millrace: %s\n\n%s", safe(err.Error()), usage)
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
		_, _ = fmt.Fprintf(w, "millrace: %s\n", safe(err.Error()))
	}
}

type request struct {
	command, dir string
	names        []string
	json, verify bool
}

func parse(args []string) (r request, err error) {
	flags := flag.NewFlagSet("millrace", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&r.dir, "dir", "", "")
	flags.BoolVar(&r.json, "json", false, "")
	flags.BoolVar(&r.verify, "verify", false, "")
	words, err := parseAnywhere(flags, args)
	if err != nil {
		return r, err
	}
	if len(words) == 0 {
		return r, errors.New("name a command")
	}
	switch r.command, words = words[0], words[1:]; r.command {
	case "list", "inspect", "drop":
	case "help":
		return r, flag.ErrHelp
	default:
		return r, fmt.Errorf("there is no command %q", r.command)
	}
	// An empty -dir, as from an unset variable, must not turn a name into the store.
	hasDir := false
	flags.Visit(func(f *flag.Flag) { hasDir = hasDir || f.Name == "dir" })
	if !hasDir && len(words) > 0 {
		r.dir, words = words[0], words[1:]
	}
	switch r.names = words; {
	case r.dir == "":
		err = fmt.Errorf("%s needs the store's directory", r.command)
	case r.verify && r.command != "inspect":
		err = errors.New("only inspect takes -verify")
	case r.command == "list" && len(words) > 0:
		err = errors.New("list takes only a directory")
	case r.command == "inspect" && len(words) != 1:
		err = errors.New("inspect takes a directory and one name")
	case r.command == "drop" && len(words) == 0:
		err = errors.New("drop takes a directory and at least one name")
	}
	return r, err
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

// execute returns what to print, which there may be even with an error.
func (r request) execute(ctx context.Context) ([]byte, error) {
	switch r.command {
	case "list":
		infos, err := persistent.List(ctx, r.dir)
		if err != nil && len(infos) == 0 {
			return nil, err
		}
		if r.json {
			return formatJSON(append([]persistent.Info{}, infos...), err)
		}
		return formatList(infos), err
	case "inspect":
		info, err := persistent.Inspect(ctx, r.dir, r.names[0])
		if err == nil && r.verify {
			err = persistent.Verify(ctx, r.dir, r.names[0])
		}
		if err != nil {
			return nil, err
		}
		if r.json {
			return formatJSON(info, nil)
		}
		return formatInfo(info, r.verify), nil
	}
	return r.drop(ctx)
}

// drop goes on after a name that cannot be dropped.
func (r request) drop(ctx context.Context) (out []byte, err error) {
	dropped := []string{}
	for _, name := range r.names {
		if dropErr := persistent.Drop(ctx, r.dir, name); dropErr != nil {
			err = errors.Join(err, dropErr)
			continue
		}
		dropped, out = append(dropped, name), fmt.Appendf(out, "dropped %s\n", name)
	}
	if r.json {
		return formatJSON(map[string][]string{"dropped": dropped}, err)
	}
	return out, err
}
