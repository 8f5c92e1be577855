// Package anytable reads and writes tables of any format as Arrow records, as a command's flags say.
package anytable

import (
	"context"
	"flag"
	"fmt"
	"path"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/internal/anytable/textflags"
	"github.com/millrace/millrace/io/arrowio"
	"github.com/millrace/millrace/io/csvio"
	"github.com/millrace/millrace/io/dataset"
	"github.com/millrace/millrace/io/jsonio"
	"github.com/millrace/millrace/io/parquetio"
	"github.com/millrace/millrace/sdk"
)

const formats = "arrow, parquet, csv or jsonl"

// Input says how to read.
type Input struct {
	// Format is empty until Read has found it, unless a flag gave it.
	Format string
	*textflags.Options
	Parquet []parquetio.ReadOption
}

// AddInput declares the flags of an input.
func AddInput(fs *flag.FlagSet) *Input {
	in := &Input{Options: textflags.Add(fs)}
	fs.StringVar(&in.Format, "from", "", "the input's `format`, if its content and its name do not tell: "+formats)
	return in
}

// Read gives the records of a file, a directory or a glob.
func (in *Input) Read(ctx context.Context, p *sdk.Pipeline, pattern string) (none sdk.Collection[arrow.Record], err error) {
	if in.Format == "" {
		if in.Format, err = detect(ctx, pattern); err != nil {
			return none, err
		}
	}
	switch in.Format {
	case "arrow":
		return arrowio.ReadBatches(p, pattern), nil
	case "parquet":
		return parquetio.ReadBatches(p, pattern, in.Parquet...), nil
	case "csv":
		return csvio.ReadBatches(p, pattern, in.CSV...), nil
	case "jsonl":
		return jsonio.ReadBatches(p, pattern, in.JSON...), nil
	}
	return none, fmt.Errorf("-from %q: it must be %s", in.Format, formats)
}

// Output says where and how to write.
type Output struct {
	Dir, Format string
	by          string
	appends     bool
	// The rest is for text.
	tabs  bool
	codec csvio.Codec
}

// AddOutput declares the flags of an output.
func AddOutput(fs *flag.FlagSet) *Output {
	out := new(Output)
	fs.StringVar(&out.Dir, "output", "", "a `directory` for the shards")
	fs.StringVar(&out.Format, "to", "", "the output's `format`: "+formats)
	fs.StringVar(&out.by, "partition-by", "", "`columns` that become folders, with commas between them; without -append, all of the output is replaced")
	fs.BoolVar(&out.appends, "append", false, "keep the rows that the output has")
	return out
}

// FollowName takes the format from the directory's name, as in out.tsv.gz, unless a flag gave it.
func (out *Output) FollowName() error {
	if out.Format != "" {
		return nil
	}
	name := strings.ToLower(strings.TrimRight(out.Dir, "/"))
	if codec, ok := map[string]csvio.Codec{".gz": csvio.Gzip, ".zst": csvio.Zstd}[path.Ext(name)]; ok {
		out.codec, name = codec, strings.TrimSuffix(name, path.Ext(name))
	}
	out.Format, out.tabs = extensions[path.Ext(name)], path.Ext(name) == ".tsv"
	if text := out.Format == "csv" || out.Format == "jsonl"; out.Format == "" || !text && out.codec != csvio.Uncompressed {
		return fmt.Errorf("the name %q tells no format that can be written: give -to %s", out.Dir, formats)
	}
	return nil
}

// Write writes records.
func (out *Output) Write(records sdk.Collection[arrow.Record]) error {
	layout := dataset.Layout{Mode: dataset.ReplaceAll}
	if out.by != "" {
		layout.PartitionBy = strings.Split(out.by, ",")
	}
	if out.appends {
		layout.Mode = dataset.Append
	}
	plain := out.by == "" && !out.appends
	switch out.Format {
	case "arrow":
		arrowio.WriteBatches(records, out.Dir, unless(plain, arrowio.Dataset(layout))...)
	case "parquet":
		parquetio.WriteBatches(records, out.Dir, unless(plain, parquetio.Dataset(layout))...)
	case "csv":
		options := append(unless(plain, csvio.Dataset(layout)), unless(!out.tabs, csvio.WriteSeparator('\t'))...)
		csvio.WriteBatches(records, out.Dir, append(options, csvio.Compression(out.codec))...)
	case "jsonl":
		jsonio.WriteBatches(records, out.Dir, append(unless(plain, jsonio.Dataset(layout)), jsonio.Compression(out.codec))...)
	default:
		return fmt.Errorf("-to %q: it must be %s", out.Format, formats)
	}
	return nil
}

func unless[O any](omitted bool, option O) []O {
	if omitted {
		return nil
	}
	return []O{option}
}
