package stage

import (
	"cmp"
	"math/bits"
	"time"

	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
)

// Assigner decides what a stage's tasks read, once its blocking inputs are complete.
type Assigner struct {
	Plan *plan.Plan
	Sizes
	// Workers is how many tasks may run at once.
	Workers int
	// Join, if it is Broadcast or Partitioned, is the method of every join.
	Join        string
	NoBalancing bool
	// Env is for the work that assigning takes, and Input returns what an edge holds now.
	Env   operator.Env
	Input func(*plan.Edge) *exchange.Result
	// Ranges, if set, gives a sort's tasks their work.
	Ranges func(*Run) error

	// The rest is for tasks that run in this process.

	// Share builds the table of a whole input.
	Share  func(*plan.Edge) (*operator.JoinTable, error)
	Rounds *operator.Rounds
	// Running returns the run of a stage that sends over a pipelined edge.
	Running func(*plan.Stage) *Run
	// Busy is how long the stage's tasks took in all, in the last round.
	Busy time.Duration
}

// worthATask is the work that makes up for starting one.
const worthATask = 100 * time.Microsecond

// maxTasks is the most tasks that the size of its input gives a stage.
const maxTasks = 128

// taskCount chooses from the measured input, in multiples of the workers so that none idles.
func (a *Assigner) taskCount(r *Run) int {
	if r.Parallelism != 0 || r.Steady || r.Pipelined() {
		return cmp.Or(r.Parallelism, a.Workers)
	}
	var rows, bytes int64
	for _, e := range r.Inputs {
		n, b := a.Input(e).Size()
		rows, bytes = rows+n, bytes+b
	}
	// A round that will be as brief as the last gets no task that would only slow it down.
	if r.Loop != 0 && a.Busy > 0 {
		rows = min(rows, 1+max(int64(a.Busy/worthATask), (bytes-1)/int64(max(a.LooseBytes, 1))))
	}
	workers := int64(a.Workers)
	waves := min(bytes/a.BytesPerTask/workers+1, max(maxTasks/workers, 1))
	return int(max(min(waves*workers, rows), 1))
}

// SourceTasks returns the number of tasks of a source's stage.
func SourceTasks(s *plan.Stage, splits, workers int) int {
	return cmp.Or(s.Parallelism, max(min(workers, splits), 1))
}

// Assign sets the assignment of a stage that has inputs. Call it inside the head's Guard.
func (a *Assigner) Assign(r *Run) error {
	first, spec := r.Inputs[0], &a.Plan.Specs[r.Head.ID]
	for _, e := range r.Inputs {
		if !countedByWriter(e) {
			rows, _ := a.Input(e).Size()
			r.Stored += rows
		}
	}
	switch r.Tasks = a.taskCount(r); {
	case first.Partitioner != partitioning.Forward:
	case first.Type.IsPipelined():
		r.Tasks = a.Running(first.Result.Stage).Tasks
	default:
		r.Tasks = len(a.Input(first).Tasks)
	}
	r.Work = make([][]operator.Portion, r.Tasks)
	switch {
	case spec.Probes:
		return a.assignJoin(r)
	case spec.Sorts && a.Ranges != nil:
		return a.Ranges(r)
	case spec.Sorts:
		return a.assignRanges(r)
	case first.Hashed():
		return a.assignHashed(r, nil)
	}
	var all exchange.Bucket
	for _, e := range r.Inputs {
		all = append(all, a.Input(e).All()...)
	}
	for t := range r.Work {
		rows := all
		switch first.Partitioner {
		case partitioning.Forward:
			if !first.Type.IsPipelined() {
				rows = a.Input(first).Task(t)
			}
		case partitioning.Range, partitioning.Custom:
			rows = a.Input(first).Lane(t)
		case partitioning.Rebalance:
			rows = all.Share(t, t+1, r.Tasks)
		}
		r.Work[t] = []operator.Portion{{Subpartition: -1, Buckets: []exchange.Bucket{rows}}}
	}
	return nil
}

func (a *Assigner) assignRanges(r *Run) error {
	var runs []exchange.Bucket
	for _, parts := range a.Input(r.Inputs[0]).Tasks {
		for _, p := range parts {
			runs = append(runs, operator.Runs(p)...)
		}
	}
	ranges, err := operator.CutRanges(a.Env, r.Head.Exec.Compare, a.Plan.Format(r.Inputs[0].From), runs, r.Tasks)
	for t, buckets := range ranges {
		r.Work[t] = []operator.Portion{{Subpartition: -1, Buckets: buckets}}
	}
	r.Decide("merges %d sorted runs, cut at sampled bounds", len(runs))
	return err
}

// hashBits uses few subpartitions for inputs so small that they were not hashed when written.
func (a *Assigner) hashBits(r *Run) int {
	if r.Steady || r.Stateful || r.Pipelined() {
		return a.Bits
	}
	for _, e := range r.Inputs {
		in := a.Input(e)
		if _, bytes := in.Size(); !in.Small() || bytes > int64(4*a.LooseBytes*a.Workers) {
			return a.Bits
		}
	}
	if r.Tasks == 1 {
		return 0
	}
	return min(bits.Len(uint(r.Tasks-1))+2, a.Bits)
}

// Owner returns the task of a subpartition, when each task has the same number.
func Owner(subpartition, bits, tasks int) int { return subpartition * tasks >> bits }

// assignHashed divides subpartitions among the tasks. It may cut those of the inputs marked in splittable.
func (a *Assigner) assignHashed(r *Run, splittable []bool) (err error) {
	if r.Tables.Cached == nil {
		r.Bits = a.hashBits(r)
	}
	columns := make([][]exchange.Bucket, len(r.Inputs))
	r.Columns = columns
	for i, e := range r.Inputs {
		if columns[i], err = a.Input(e).Columns(a.Env.Store, r.Bits, a.Env.ChunkBytes); err != nil {
			return err
		}
	}
	if r.Tasks > 1 && !r.Steady && !r.Pipelined() && !a.NoBalancing {
		return a.balance(r, columns, splittable)
	}
	buckets := make([]exchange.Bucket, len(columns)<<r.Bits)
	for s := range 1 << r.Bits {
		p := operator.Portion{Subpartition: s, Buckets: buckets[s*len(columns):][:len(columns)]}
		for i := range columns {
			p.Buckets[i] = columns[i][s]
		}
		t := Owner(s, r.Bits, r.Tasks)
		r.Work[t] = append(r.Work[t], p)
	}
	return nil
}
