package sdk

import (
	"context"

	"github.com/millrace/millrace/core/graph"
)

// TaskInfo tells a reader or a writer which parallel instance it is.
type TaskInfo struct {
	// Index counts from 0 to Parallelism-1.
	Index, Parallelism int
	// Run identifies the run, and is safe to use in a file name.
	Run string
	// Attempt differs between any two tries of any tasks of a run, and is
	// safe to use in a file name.
	Attempt string
	// Memory, if not 0, is about how many bytes a sink's writer may hold.
	Memory int
}

// Source is an input format that yields elements of type T from splits of
// type S. A split is plain data, such as a path and a byte range: it is made
// where the run starts and may be read in another process, so it must be of an
// encodable type and hold all that reading needs.
//
// A run calls Configure, Statistics, Splits and Assign once, before any work,
// and then Open in each task. Configure, Statistics and Assign are optional:
// see [Configurer], [Measurer] and [Assigner].
type Source[T, S any] interface {
	// Splits cuts the input into pieces that can be read independently. The
	// hint is the number of pieces that the runner would like at least.
	Splits(ctx context.Context, hint int) ([]S, error)
	// Open prepares one task for reading. Tasks call it concurrently.
	Open(ctx context.Context, task TaskInfo) (Reader[T, S], error)
}

// Reader is a source opened by one task, which reads one split at a time.
type Reader[T, S any] interface {
	// OpenSplit starts reading a split.
	OpenSplit(ctx context.Context, split S) (SplitReader[T], error)
	// Close is called once, also after a failure.
	Close() error
}

// Skipper is a [Reader] that passes over some of its input, and tells the run's
// report how much. It is asked once, just before Close.
type Skipper interface {
	Skipped() graph.Skipped
}

// SplitReader reads the elements of one split.
type SplitReader[T any] interface {
	// Next returns the next batch, or io.EOF after the last one. A thousand
	// rows or a megabyte make a good batch. The reader may reuse the slice in
	// its next call, but never memory that the elements point to.
	Next() ([]T, error)
	// Close is called once, also after a failure.
	Close() error
}

// Describer is a source or a sink, of a batch or a stream, that says in a few words what it reads or
// writes. They follow its step's name in errors, plans and reports, so they must hold no secret.
type Describer interface {
	Describe() string
}

// Configurer is a source that checks its settings before a run.
type Configurer interface {
	Configure(ctx context.Context) error
}

// Statistics estimates the size of a source. Zero stands for unknown.
type Statistics struct {
	Rows, Bytes int64
}

// Measurer is a source that can estimate its size, which helps a runner to
// order stages and to choose a join method.
type Measurer interface {
	Statistics(ctx context.Context) (Statistics, error)
}

// Assigner is a source that decides which task reads which splits. Without
// one, each split goes to whichever task is free.
type Assigner[S any] interface {
	// Assign returns, for each of the tasks, indexes into splits. A nil result
	// leaves the choice to the runner.
	Assign(splits []S, tasks int) [][]int
}
