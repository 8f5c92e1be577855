package sqlio

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/internal/value/structs"
	"github.com/millrace/millrace/sdk"
)

// Mode says what becomes of the rows that a table already has.
type Mode struct {
	verb verb
	keys []string
	once string
}

type verb uint8

const (
	insert verb = iota + 1
	upsert
	replace
)

// Insert keeps them. A task that is tried again, or a run that is resumed, inserts once.
func Insert() Mode { return Mode{verb: insert} }

// InsertOnce is [Insert] under a name, such as the day's. If the table has had an
// insert of that name, the run succeeds and adds nothing.
func InsertOnce(name string) Mode { return Mode{verb: insert, once: "once " + name} }

// Upsert overwrites the fields' columns in the rows that have the same keys, and inserts the others. The
// keys need a unique index. Two rows with the same keys are an error in [Write]; in [WriteStream] the later counts.
func Upsert(keys ...string) Mode { return Mode{verb: upsert, keys: slices.Clone(keys)} }

// Replace deletes them.
func Replace() Mode { return Mode{verb: replace} }

// Write writes structs to a table that exists, named as table or schema.table. Every field needs a
// column, and other columns get their defaults.
//
// Tasks fill a staging table beside it, by COPY if the driver is pgx. When the whole run has succeeded,
// one transaction moves the rows over. So the user must be allowed to create tables there.
func Write[T any](c sdk.Collection[T], db *sql.DB, table string, mode Mode) sdk.Step {
	s := newSink(c, db, table, mode)
	return sdk.Apply(c, "Write", func(c sdk.Collection[T]) sdk.Step {
		// A shuffle lets a query of the same database end first. It may hold the last connection, or SQLite's lock.
		if db != nil && (!isPgx(db.Driver()) || db.Stats().MaxOpenConnections > 0) {
			c = c.Reshuffle()
		}
		return sdk.Write(c, s)
	})
}

func newSink[T any](c sdk.Collection[T], db *sql.DB, table string, mode Mode) *sink[T] {
	s := &sink[T]{db: db, table: table, mode: mode, runs: map[string]*target{}}
	var err error
	if s.fields, err = fieldsOf[T](); err == nil {
		_, err = newColumns(s.fields)
	}
	switch {
	case db == nil:
		err = errors.New("the database is nil")
	case mode.verb == 0:
		err = errors.New("the mode must be Insert, InsertOnce, Upsert or Replace")
	case mode.verb == upsert && len(mode.keys) == 0:
		err = errors.New("an upsert needs its keys")
	}
	fileio.FailIf(c.Pipeline(), s.wrap(err))
	return s
}

type sink[T any] struct {
	db     *sql.DB
	table  string
	mode   Mode
	fields []structs.Field

	// oneWriter keeps tasks from spoiling one another's transactions in SQLite.
	oneWriter sync.Mutex

	mu   sync.Mutex
	runs map[string]*target
}

var _ sdk.Detachable = (*sink[int])(nil)

func (s *sink[T]) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %q: %w", s.table, err)
}

// look finds the table and its columns.
func (s *sink[T]) look(ctx context.Context, run string) (t *target, err error) {
	if t, err = newTarget(ctx, s.db, s.table, run); err != nil {
		return nil, err
	}
	all, types, err := columnsOf(ctx, s.db, t.name)
	if err != nil {
		return nil, err
	}
	for _, f := range s.fields {
		i, err := mustFind(all, f.Name)
		if err != nil {
			return nil, err
		}
		t.columns, t.types = append(t.columns, all[i]), append(t.types, types[i])
	}
	for _, key := range s.mode.keys {
		i, err := mustFind(t.columns, key)
		if err != nil {
			return nil, fmt.Errorf("the keys of the upsert must be fields: %w", err)
		}
		t.keys = append(t.keys, t.columns[i])
	}
	return t, nil
}

func (s *sink[T]) keep(run string, t *target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[run] = t
}

// with calls f with a run's target, if it has one. The run has then ended, unless f commits and fails.
func (s *sink[T]) with(run string, commits bool, f func(*target) error) error {
	s.mu.Lock()
	t := s.runs[run]
	delete(s.runs, run)
	s.mu.Unlock()
	if t == nil && commits {
		return s.wrap(fmt.Errorf("run %s has not begun", run))
	} else if t == nil {
		return nil
	}
	err := f(t)
	if err != nil && commits {
		s.keep(run, t)
	} else {
		t.release()
	}
	return s.wrap(err)
}

func (s *sink[T]) Begin(ctx context.Context, run string) error {
	t, err := s.look(ctx, run)
	if err == nil {
		err = t.begin(ctx, s.mode)
	}
	if err == nil {
		s.keep(run, t)
	}
	return s.wrap(err)
}

func (s *sink[T]) Commit(ctx context.Context, run string, receipts []receipt) error {
	return s.with(run, true, func(t *target) error { return t.commit(ctx, s.mode, receipts) })
}

func (s *sink[T]) Abort(ctx context.Context, run string) error {
	return s.with(run, false, func(t *target) error { return t.exec(ctx, "drop table if exists "+t.staging) })
}

func (s *sink[T]) Release(_ context.Context, run string) error {
	return s.with(run, false, func(*target) error { return nil })
}

func (s *sink[T]) Reclaim(ctx context.Context, run string) (committed bool, err error) {
	t, err := s.look(ctx, run)
	if err != nil {
		return false, s.wrap(err)
	}
	t.runKey = "run " + run
	if committed, err = t.hasCommitted(ctx); !committed && err == nil {
		s.keep(run, t)
	}
	return committed, s.wrap(err)
}

func (s *sink[T]) Describe() string { return s.table }
