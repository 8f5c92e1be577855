// Package stage runs one stage of a plan, on this machine or in a cluster's worker. An
// [Assigner] divides the stage's measured input among tasks, and a [Task] passes its share through
// the stage's operators. When and where either happens is a runner's affair.
package stage

import (
	"fmt"
	"sync/atomic"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
)

// Sizes are thresholds that tests shrink, to force on tiny data what large data causes.
type Sizes struct {
	BatchRows int
	// Bits is the log of the number of subpartitions that keys are hashed into.
	Bits int
	// LooseBytes of a task's keyed output are not hashed until they are read.
	LooseBytes int
	ChunkBytes int
	// FirstLook is the table size at which pre-combining is first judged.
	FirstLook    int
	BytesPerTask int64
	// A subpartition is hot beyond SkewedFactor times the median and SkewedBytes.
	SkewedFactor float64
	SkewedBytes  int64
	// A table of up to SmallTableBytes is given to every task even where a shuffle has been paid for.
	SmallTableBytes int64
}

// MaxBits is the most that Sizes.Bits may be.
const MaxBits = 10

// DefaultSizes suit up to sixteen tasks at once.
var DefaultSizes = Sizes{
	BatchRows: 1024, Bits: 8, LooseBytes: 32 << 10, ChunkBytes: 64 << 10, FirstLook: 32 << 10,
	BytesPerTask: 64 << 20, SkewedFactor: 4, SkewedBytes: 64 << 10, SmallTableBytes: 4 << 20,
}

// Run is one run of one stage.
type Run struct {
	*plan.Stage
	Assignment
	Report *graph.StageReport
	// Views holds the side inputs of each node, by ID.
	Views map[int][]graph.View
	// Pipe brings its pipelined inputs, if it has any.
	Pipe *exchange.Pipe
	// Meters, if set, has one for each task.
	Meters []Meter
}

// Assignment says how many tasks a stage has, and what each reads.
type Assignment struct {
	Tasks int
	// Work holds each task's portions.
	Work [][]operator.Portion
	// Bits is the log of the number of subpartitions of hashed inputs.
	Bits int
	// Columns holds the subpartitions of each hashed input.
	Columns [][]exchange.Bucket
	Tables  operator.Tables
	// Stored counts the rows of its inputs, but for those that their writers count.
	Stored int64
	// Reserved is the memory of its shared table.
	Reserved int64

	// A source's tasks read the splits assigned to them, or else take the next free one.
	Splits    [][]int
	nextSplit atomic.Int64
}

// Decide adds a sentence to the stage's report.
func (r *Run) Decide(format string, args ...any) {
	r.Report.Decisions = append(r.Report.Decisions, fmt.Sprintf(format, args...))
}

// Meter is how far one task has read. Only that task writes it, once for each batch,
// and it fills a cache line so that tasks share none.
type Meter struct {
	Rows, Splits atomic.Int64
	// SplitRows is the rows of the splits that are finished.
	SplitRows atomic.Int64
	_         [104]byte
}

// Volume is what went over an edge, or did not have to.
type Volume struct{ Rows, Bytes, Saved int64 }

// AddTo counts the volume in an edge's report.
func (v Volume) AddTo(e *graph.EdgeReport) {
	e.Rows, e.Bytes, e.SavedBytes = e.Rows+v.Rows, e.Bytes+v.Bytes, e.SavedBytes+v.Saved
}
