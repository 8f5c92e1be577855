package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/millrace/millrace/internal/value/bytesize"
	"github.com/millrace/millrace/io/persistent"
)

// request is a command about persistent results.
type request struct {
	command, dir string
	names        []string
	json, verify bool
}

func parseRequest(args []string) (r request, err error) {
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

func formatList(infos []persistent.Info) []byte {
	rows := [][]string{{"NAME", "ROWS", "SIZE", "CREATED", "KEY", "VALUE"}}
	for _, info := range infos {
		key := "-"
		if info.Key != nil {
			key = info.Key.Name
		}
		rows = append(rows, []string{
			info.Name, fmt.Sprint(info.Rows), bytesize.Format(info.Bytes), info.Created.Format(time.RFC3339), key, info.Value.Name,
		})
	}
	return table(rows)
}

func formatInfo(info persistent.Info, verified bool) []byte {
	rows := [][]string{
		{"name", info.Name},
		{"format version", fmt.Sprint(info.Version)},
		{"created", info.Created.Format(time.RFC3339)},
		{"rows", fmt.Sprint(info.Rows)},
		{"size", bytesize.Format(info.Bytes)},
	}
	addType := func(role string, t persistent.Type) {
		rows = append(rows, []string{role, t.Name}, []string{"  shape", t.Shape}, []string{"  arrow", t.Arrow})
	}
	if info.Key != nil {
		rows = append(rows, []string{"buckets", fmt.Sprint(info.Buckets)})
		addType("key", *info.Key)
	}
	addType("value", info.Value)
	if verified {
		rows = append(rows, []string{"checksums", "all match"})
	}
	files := [][]string{{"ROWS", "SIZE", "FILE"}}
	for _, f := range info.Files {
		files = append(files, []string{fmt.Sprint(f.Rows), bytesize.Format(f.Bytes), f.Path})
	}
	return fmt.Appendf(table(rows), "\n%s", table(files))
}
