// Package partitioned writes the rows of any format as a dataset: it finds each row's folder,
// gathers the rows of each, and cuts them into files. Package fileio commits those.
package partitioned

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/internal/value/structs"
	"github.com/millrace/millrace/io/dataset"
	"github.com/millrace/millrace/sdk"
)

const defaultFileBytes = 256 << 20

// Shards is a format's sink.
type Shards[T any] interface {
	sdk.Sink[T, fileio.Receipt]
	sdk.Detachable
	sdk.Describer
	SetLayout(dataset.Layout)
}

// Refuse fails a pipeline if a layout is given.
func Refuse(p *sdk.Pipeline, layout *dataset.Layout) {
	if layout != nil {
		fileio.FailIf(p, errors.New("the option Dataset is not for windows"))
	}
}

func check(l dataset.Layout) error {
	for i, name := range l.PartitionBy {
		if name == "" || name[0] == '_' || name[0] == '.' {
			return fmt.Errorf("readers would pass over the folders of a column named %q", name)
		} else if slices.ContainsFunc(l.PartitionBy[:i], func(other string) bool { return structs.Fold(other) == structs.Fold(name) }) {
			return fmt.Errorf("PartitionBy names %q twice", name)
		}
	}
	switch {
	case l.Mode < dataset.ReplaceAll || l.Mode > dataset.Append:
		return errors.New("a dataset's Mode must be ReplaceAll, ReplacePartitions or Append")
	case l.FileBytes < 0:
		return fmt.Errorf("a dataset's files cannot have %d bytes", l.FileBytes)
	case l.Once != "" && l.Mode != dataset.Append:
		return errors.New("only an append can be named by Once")
	}
	return nil
}

// put takes some rows for a folder.
type put[T any] func(folder string, rows []T) error

// flat writes rows that need no folder.
func flat[T any](c sdk.Collection[T], layout *dataset.Layout, shards Shards[T]) sdk.Step {
	if layout == nil {
		return sdk.Write(c, sdk.Sink[T, fileio.Receipt](shards))
	}
	return write(c, *layout, shards, func(rows []T, put put[T]) error { return put("", rows) })
}

// inFolders writes rows that are keyed by their folders, so many at a time. A task has one file open.
func inFolders[T any](rows sdk.Collection[sdk.KV[string, T]], layout dataset.Layout, shards Shards[T], batch int) sdk.Step {
	groups := sdk.Pairs(sdk.GroupByKey(sdk.FromPairs(rows)))
	return write(groups, layout, shards, func(groups []sdk.KV[string, sdk.Group[T]], put put[T]) error {
		for _, g := range groups {
			some, left := make([]T, 0, min(batch, g.Value.Len())), g.Value.Len()
			for row := range g.Value.All() {
				if some, left = append(some, row), left-1; len(some) < batch && left > 0 {
					continue
				}
				if err := put(g.Key, some); err != nil {
					return err
				}
				some = some[:0]
			}
		}
		return nil
	})
}

func write[E, T any](c sdk.Collection[E], layout dataset.Layout, shards Shards[T], unpack func([]E, put[T]) error) sdk.Step {
	fileio.FailIf(c.Pipeline(), check(layout))
	shards.SetLayout(layout)
	return sdk.Write(c, &sink[E, T]{shards, cmp.Or(layout.FileBytes, defaultFileBytes), unpack})
}

// sink takes elements that hold rows.
type sink[E, T any] struct {
	Shards[T]
	fileBytes int64
	unpack    func([]E, put[T]) error
}

func (s *sink[E, T]) Open(ctx context.Context, task sdk.TaskInfo) (sdk.Writer[E, []fileio.Receipt], error) {
	return &writer[E, T]{sink: s, ctx: ctx, task: task}, nil
}

func (s *sink[E, T]) Commit(ctx context.Context, run string, receipts [][]fileio.Receipt) error {
	return s.Shards.Commit(ctx, run, slices.Concat(receipts...))
}

type writer[E, T any] struct {
	sink *sink[E, T]
	ctx  context.Context
	task sdk.TaskInfo
	// file is the one that is open, if any, in that folder.
	file     sdk.Writer[T, fileio.Receipt]
	folder   string
	receipts []fileio.Receipt
}

func (w *writer[E, T]) Write(batch []E) error { return w.sink.unpack(batch, w.put) }

func (w *writer[E, T]) put(folder string, rows []T) (err error) {
	if w.file != nil && (folder != w.folder || w.file.(interface{ Bytes() int64 }).Bytes() >= w.sink.fileBytes) {
		if _, err := w.Close(); err != nil {
			return err
		}
	}
	if w.file == nil {
		task := w.task
		task.Attempt = fmt.Sprint(task.Attempt, "-", len(w.receipts))
		w.folder = folder
		w.file, err = w.sink.Shards.Open(w.ctx, task)
	}
	if err = cmp.Or(err, w.ctx.Err()); err == nil {
		err = w.file.Write(rows)
	}
	return w.blame(err)
}

func (w *writer[E, T]) blame(err error) error {
	if err == nil || w.folder == "" {
		return err
	}
	return fmt.Errorf("partition %s: %w", strings.TrimSuffix(w.folder, "/"), err)
}

// Close finishes the open file.
func (w *writer[E, T]) Close() ([]fileio.Receipt, error) {
	if w.file == nil {
		return w.receipts, nil
	}
	receipt, err := w.file.Close()
	receipt.Folder = w.folder
	w.file, w.receipts = nil, append(w.receipts, receipt)
	return w.receipts, w.blame(err)
}

func (w *writer[E, T]) Discard() {
	if w.file != nil {
		w.file.Discard()
	}
}
