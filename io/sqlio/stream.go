package sqlio

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/internal/storage/outbox"
	"github.com/millrace/millrace/sdk"
)

// streamsTable has the number of each stream's last publication. Its name has its version.
const streamsTable = "millrace_streams_v1"

// WriteStream is [Write] for a stream, in the mode [Insert] or [Upsert]: see [sdk.WriteStream]. The rows
// wait with the checkpoint, and then one transaction writes them and records that it has.
//
// Of rows with the same keys, the last counts. They are in order if one task makes them all, as
// it does a key's panes. If the database refuses a row the run stops: mend the table, and resume.
func WriteStream[T any](c sdk.Collection[T], db *sql.DB, table string, mode Mode) sdk.Step {
	s := &streamSink[T]{table: newSink(c, db, table, mode)}
	if mode.verb == replace || mode.once != "" {
		fileio.FailIf(c.Pipeline(), s.table.wrap(errors.New("a stream's mode must be Insert or Upsert")))
	}
	s.row, _ = graph.TypeOf[T]() // or else there is no collection
	return sdk.WriteStream[T, logged](c, s)
}

type streamSink[T any] struct {
	table *sink[T]
	row   *graph.Type
}

// logged is rows in the codec's form, for a type of that shape.
type logged struct {
	Shape string
	Rows  outbox.Receipt
}

func (s *streamSink[T]) Location() string                { return "the table " + s.table.table }
func (s *streamSink[T]) Describe() string                { return s.table.table }
func (s *streamSink[T]) End(context.Context, bool) error { return nil }

// Begin tries the statements of a publication.
func (s *streamSink[T]) Begin(ctx context.Context, _ string) error {
	return s.staging(ctx, func(t *target, _ string) error {
		return t.ensure(ctx, t.schema+streamsTable+" (series text primary key, number bigint not null)")
	})
}

// staging calls f while there is a staging table.
func (s *streamSink[T]) staging(ctx context.Context, f func(t *target, run string) error) error {
	run := strings.ToLower(rand.Text()[:16])
	t, err := s.table.look(ctx, run)
	if err == nil {
		err = t.begin(ctx, s.table.mode)
	}
	if err == nil {
		defer t.release()
		err = errors.Join(f(t, run), t.exec(context.WithoutCancel(ctx), "drop table if exists "+t.staging))
	}
	return s.table.wrap(err)
}

func (s *streamSink[T]) Open(ctx context.Context, _ sdk.TaskInfo) (sdk.Writer[T, logged], error) {
	columns, err := newColumns(s.table.fields)
	return &logger[T]{Writer: outbox.NewWriter(ctx), streamSink: s, columns: columns}, err
}

type logger[T any] struct {
	*outbox.Writer
	*streamSink[T]
	columns []column
	data    []byte
}

func (w *logger[T]) Write(batch []T) (err error) {
	for i := range batch { // a row that cannot be sent must not get into a checkpoint
		for _, c := range w.columns {
			if w.data, err = c.appendCopy(w.data[:0], unsafe.Pointer(&batch[i])); err != nil {
				return sdk.Final(w.table.wrap(fmt.Errorf("field %s: %w", c.GoName, err)))
			}
		}
	}
	rows := &graph.Slice[T]{Rows: batch}
	w.data = w.data[:0]
	for i := 0; i < len(batch) && err == nil; i++ {
		w.data, err = w.row.AppendValue(w.data, rows, i)
	}
	return cmp.Or(err, w.Add(w.data))
}

func (w *logger[T]) Close() (logged, error) {
	rows, err := w.Writer.Close()
	return logged{w.row.Shape, rows}, err
}

func (s *streamSink[T]) Publish(ctx context.Context, id sdk.Publication, receipts []logged) error {
	var rows []outbox.Receipt
	err := s.staging(ctx, func(t *target, run string) error {
		var done bool
		err := patiently(ctx, func() error {
			return t.db.QueryRowContext(ctx, fmt.Sprintf("select count(*) > 0 from %s where series = %s and number >= %s",
				t.schema+streamsTable, t.parameter(1), t.parameter(2)), id.Series, id.Number).Scan(&done)
		})
		for _, r := range receipts {
			if rows = append(rows, r.Rows); r.Shape != s.row.Shape && !done && err == nil {
				err = errors.New("rows of another type wait to be published: resume the earlier program, and stop it with an interrupt")
			}
		}
		if err != nil || done {
			return err
		}
		count, err := s.stage(ctx, run, rows)
		if err != nil {
			return err
		}
		return t.transaction(ctx, func(tx *sql.Tx) error { return t.publishNumbered(ctx, tx, s.table.mode, id, count) })
	})
	if err == nil {
		outbox.Remove(ctx, rows)
	}
	return err
}

// stage numbers the rows as it puts them in the staging table.
func (s *streamSink[T]) stage(ctx context.Context, run string, rows []outbox.Receipt) (count int64, _ error) {
	w, err := s.table.Open(ctx, sdk.TaskInfo{Run: run})
	if err != nil {
		return 0, err
	}
	w.(*stager[T]).numbered = true
	err = outbox.Each(ctx, rows, func(data []byte) (err error) {
		batch := new(graph.Slice[T])
		for len(data) > 0 && err == nil {
			data, err = s.row.ReadValue(batch, data)
		}
		if err != nil {
			return err
		}
		return w.Write(batch.Rows)
	})
	if err != nil {
		return 0, err
	}
	staged, err := w.Close()
	return staged.Rows, err
}

func (t *target) publishNumbered(ctx context.Context, tx *sql.Tx, mode Mode, id sdk.Publication, want int64) error {
	fresh, err := affected(tx.ExecContext(ctx, fmt.Sprintf("insert into %s as s values (%s, %s) on conflict (series) do update set number = excluded.number "+
		"where s.number < excluded.number", t.schema+streamsTable, t.parameter(1), t.parameter(2)), id.Series, id.Number))
	if err != nil || fresh == 0 {
		return err
	}
	var got int64
	if err := tx.QueryRowContext(ctx, "select count(*) from "+t.staging).Scan(&got); err != nil {
		return err
	} else if got != want {
		return errLost(got, want)
	}
	rows := t.staging + " where true"
	if mode.verb == upsert {
		last := fmt.Sprintf("row_number() over (partition by %s order by %s desc) = 1", quoteAll(t.keys), tryColumn)
		for _, key := range t.keys { // a null equals nothing
			last += " or " + quote(key) + " is null"
		}
		rows = fmt.Sprintf("(select *, %s as millrace_last from %s) numbered where millrace_last", last, t.staging)
	}
	_, err = tx.ExecContext(ctx, t.move(mode, rows))
	return err
}
