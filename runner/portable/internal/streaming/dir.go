package streaming

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/io/filesystem"
	"github.com/millrace/millrace/runner/portable/internal/staging"
)

// The files of a stream's directory, beside those of state and of sinks.
const (
	recordFile = "record.json"
	drainFile  = "drain"
)

func splitsFile(n *graph.Node) string { return fmt.Sprint("splits-", n.ID) }
func feedFile(p graph.Port, task int) string {
	return fmt.Sprint("feed-", p.Node, "-", p.Output, "-", task)
}
func gaugeFile(a Address) string  { return fmt.Sprint("gauge-", a.Stage, "-", a.Task) }
func ledgerFile(a Address) string { return fmt.Sprint("ledger-", a.Stage, "-", a.Task) }
func endFile(a Address) string    { return fmt.Sprint(endPrefix, a.Stage, "-", a.Task) }

const endPrefix = "end-"

// dir is a stream's directory, which all its runs share.
type dir struct {
	*staging.Dir
	fs filesystem.FS
}

func openDir(ctx context.Context, url string) (d dir, err error) {
	if d.fs, _, err = filesystem.Lookup(ctx, url); err == nil {
		d.Dir, err = staging.Open(ctx, url, "stream")
	}
	return d, err
}

func (d dir) file(name string) string { return filesystem.Join(d.Path(), name) }

func (d dir) has(ctx context.Context, name string) bool {
	_, err := d.Get(ctx, name)
	return err == nil
}

// tell writes news on which no result depends.
func (d dir) tell(ctx context.Context, name string, news any) {
	if data, err := json.Marshal(news); err == nil {
		_ = d.Put(ctx, name, data)
	}
}

func (d dir) read(ctx context.Context, name string, into any) error {
	data, err := d.Get(ctx, name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// upload copies local files of state into the directory, for good.
func (d dir) upload(ctx context.Context, paths []string) error {
	for _, path := range paths {
		name := d.file(filepath.Base(path))
		if err := fileio.CopyFile(ctx, filesystem.Local(), path, d.fs, name); err != nil {
			return err
		} else if err := fileio.Flush(ctx, d.fs, name, d.Path()); err != nil {
			return err
		}
	}
	return nil
}

func (d dir) download(ctx context.Context, name, path string) error {
	return fileio.CopyFile(ctx, d.fs, d.file(name), filesystem.Local(), path)
}

func (d dir) remove(ctx context.Context, names []string) {
	for _, name := range names {
		_ = d.fs.Remove(ctx, d.file(name)) // or else when the stream ends
	}
}
