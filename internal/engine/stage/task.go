package stage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
)

// Task is one try of one task. It runs a chain of operators for its stage, and one for each
// join that is inlined in it.
type Task struct {
	Plan *plan.Plan
	Sizes
	Index int
	// NewInfo returns what users' functions see of a task of a stage that has so many.
	NewInfo func(index, tasks int) graph.Task
	// Store takes what it writes, and Returned what its steps give back to the program.
	Store, Returned *exchange.Store
	// Memory is that of each operator, and LaneBytes the size of a hashed chunk.
	Memory, LaneBytes int
	// Sources has the splits of each source, by node ID.
	Sources map[int]graph.SourcePlan
	Rounds  *operator.Rounds
	// Stopwatch is stopped when the task ends.
	Stopwatch *meter.Stopwatch

	// The rest is for tasks that share a process with their scheduler.

	// Claimed holds the splits that earlier tries took.
	Claimed []int
	// Durable has its blocking results written to disk.
	Durable bool
	// Inlined holds, for a result that is not to be written, the join that takes its rows instead.
	Inlined map[*plan.Result]*Run
	Sieves  []*Sieve
	// Running returns the run of a stage that reads a pipelined edge.
	Running func(*plan.Stage) *Run
	Labels  *Labels

	// Outputs has an entry for each chain, first that of the task's own stage.
	Outputs []*Output

	// Each list is built from the end of the chain back, and run in reverse.
	// Advances follow each subpartition, finishes all input, and closes the try, however it went.
	advances, finishes, closes []func() error
	// postponed steps run one after another at the end, each on a lane of waiting.
	postponed []func() error
	waiting   *exchange.Partition
}

// Sieve drops, at some places, the rows that cannot match at a join.
type Sieve struct {
	*operator.Sieve
	plan.Reach
	Join *graph.Node
}

// Output is what one try of one task made for one stage.
type Output struct {
	Of      *Run
	Report  graph.TaskReport
	Metrics []graph.MetricValue
	// Partitions has an entry for each of the stage's outputs, nil unless it is blocking.
	Partitions []*exchange.Partition
	// Returned is by node ID.
	Returned map[int]*exchange.Partition
	Moved    map[*plan.Edge]Volume
}

// Discard frees the output, which may be nil.
func (o *Output) Discard() {
	if o == nil {
		return
	}
	for _, p := range slices.AppendSeq(slices.Clip(o.Partitions), maps.Values(o.Returned)) {
		if p != nil {
			p.Release(false)
		}
	}
}

func (o *Output) move(e *plan.Edge, v Volume) {
	if o.Moved == nil {
		o.Moved = map[*plan.Edge]Volume{}
	}
	o.Moved[e] = v
}

// Run passes the task's share of a stage's input through its chain. Unless it succeeds,
// it discards the outputs.
func (t *Task) Run(r *Run) (err error) {
	defer t.Stopwatch.Stop()
	defer t.enter(t.enter(t.Stopwatch.Of(r.Head)))
	returned := false
	defer func() {
		for _, closer := range slices.Backward(t.closes) {
			err = cmp.Or(err, closer())
		}
		for i := 0; i < len(t.Outputs) && (!returned || err != nil); i++ {
			t.Outputs[i].Discard()
		}
	}()
	c := t.newChain(r)
	err = r.Head.Guard(func() error {
		if err := c.runHead(); err != nil {
			return err
		}
		if err := backward(t.finishes); err != nil {
			return err
		}
		if err := t.runPostponed(); err != nil {
			return err
		}
		return c.info.Err() // a loop that saw the stop flag has left rows out
	})
	returned = true
	return err
}

func backward(steps []func() error) error {
	for _, step := range slices.Backward(steps) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
