package runnertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/millrace/millrace/sdk"
)

// countingSource gives 0 to splits*rows-1, and notes its life cycle under its name.
type countingSource struct {
	dir          folder
	name         string
	splits, rows int
	// lastTask assigns every split to the last task.
	lastTask bool
	// err, if set, takes the place of the last split's end.
	err error
}

type span struct{ Index, Lo, Hi int }

func (s *countingSource) note(event string) error { return s.dir.note(s.name + "-" + event) }

func (s *countingSource) Configure(context.Context) error { return s.note("configure") }

func (s *countingSource) Statistics(context.Context) (sdk.Statistics, error) {
	return sdk.Statistics{Rows: int64(s.splits * s.rows), Bytes: int64(8 * s.splits * s.rows)}, nil
}

func (s *countingSource) Splits(context.Context, int) ([]span, error) {
	if s.dir.count(s.name+"-configure") == 0 {
		return nil, errors.New("splits were asked for before Configure")
	}
	return mapped(upTo(s.splits), func(i int) span { return span{i, i * s.rows, (i + 1) * s.rows} }), nil
}

func (s *countingSource) Assign(splits []span, tasks int) [][]int {
	if !s.lastTask {
		return nil
	}
	assigned := make([][]int, tasks)
	assigned[tasks-1] = upTo(len(splits))
	return assigned
}

func (s *countingSource) Open(_ context.Context, task sdk.TaskInfo) (sdk.Reader[int, span], error) {
	return &countingReader{s, task}, s.note("open")
}

type countingReader struct {
	source *countingSource
	task   sdk.TaskInfo
}

func (r *countingReader) OpenSplit(_ context.Context, split span) (sdk.SplitReader[int], error) {
	s := r.source
	return &spanReader{source: s, span: split}, errors.Join(s.note("open-split"), s.note(fmt.Sprintf("task%d-split%d", r.task.Index, split.Index)))
}

func (r *countingReader) Close() error { return r.source.note("close") }

// spanReader reuses its batch, as readers may.
type spanReader struct {
	source *countingSource
	span
	batch []int
}

func (r *spanReader) Next() ([]int, error) {
	if r.Lo == r.Hi {
		if r.source.err != nil && r.Index == r.source.splits-1 {
			return nil, r.source.err
		}
		return nil, io.EOF
	}
	for r.batch = r.batch[:0]; r.Lo < r.Hi && len(r.batch) < 64; r.Lo++ {
		r.batch = append(r.batch, r.Lo)
	}
	return r.batch, nil
}

func (r *spanReader) Close() error { return r.source.note("close-split") }

// fileSink stages a file for each task, publishes them as name.out.N in the order
// of the receipts, and notes its life cycle under its name.
type fileSink struct {
	dir  folder
	name string
	// err, if set, fails every write.
	err error
}

type receipt struct {
	File, Run string
	Task      int
}

func (s *fileSink) note(event string) error { return s.dir.note(s.name + "-" + event) }

func (s *fileSink) Begin(context.Context, string) error { return s.note("begin") }

func (s *fileSink) Open(_ context.Context, task sdk.TaskInfo) (sdk.Writer[string, receipt], error) {
	if s.dir.count(s.name+"-begin") == 0 {
		return nil, errors.New("a writer was opened before Begin")
	}
	r := receipt{File: s.name + ".staged." + task.Attempt, Run: task.Run, Task: task.Index}
	// Two tries with one attempt would collide here.
	file, err := os.OpenFile(s.dir.path(r.File), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return nil, err
	}
	return &fileWriter{s, file, r}, s.note("open")
}

func (s *fileSink) Commit(_ context.Context, run string, receipts []receipt) error {
	for i, r := range receipts {
		if r.Run != run || i > 0 && r.Task <= receipts[i-1].Task {
			return fmt.Errorf("the receipts of run %s are of another run, or not in task order: %v", run, receipts)
		}
		if err := os.Rename(s.dir.path(r.File), s.dir.path(fmt.Sprintf("%s.out.%05d", s.name, i))); err != nil {
			return err
		}
	}
	return errors.Join(s.sweep(), s.note("commit"))
}

func (s *fileSink) Abort(context.Context, string) error {
	return errors.Join(s.sweep(), s.note("abort"))
}

func (s *fileSink) sweep() (err error) {
	for _, name := range s.dir.names(s.name + ".staged.") {
		err = errors.Join(err, os.Remove(s.dir.path(name)))
	}
	return err
}

func (s *fileSink) published(*sdk.Result) ([]string, error) { return s.dir.lines(s.name + ".out.") }

type fileWriter struct {
	sink    *fileSink
	file    *os.File
	receipt receipt
}

func (w *fileWriter) Write(batch []string) error {
	if w.sink.err != nil || len(batch) == 0 {
		return w.sink.err
	}
	_, err := w.file.WriteString(strings.Join(batch, "\n") + "\n")
	return err
}

func (w *fileWriter) Close() (receipt, error) {
	return w.receipt, errors.Join(w.file.Close(), w.sink.note("end"))
}

func (w *fileWriter) Discard() { _, _ = w.file.Close(), w.sink.note("end") }
