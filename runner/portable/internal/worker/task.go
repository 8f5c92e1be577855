package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
	"github.com/millrace/millrace/internal/storage/workdir"
	"github.com/millrace/millrace/runner/portable/internal/staging"
)

// task is one try of one task.
type task struct {
	order
	plan  *Plan
	stage *plan.Stage
	info  graph.Task
	// Half of its memory is its operators', a quarter its writers', and a quarter holds chunks.
	memory        int64
	staged, local *exchange.Store
	in            inputs
	dir           *staging.Dir
	meters        []stage.Meter
	board         meter.Board
	began         time.Time
	// In a resident loop, it is given its side inputs and its all-round operators, by node ID.
	views     map[int][]graph.View
	operators map[int][]graph.Operator
}

// Task runs the task of a key, given all that was sent to it, and gives its report.
func (w *Worker) Task(ctx context.Context, s *Step, key []byte, messages iter.Seq[[]byte], out Emit) error {
	id, _ := binary.Uvarint(key)
	err := w.withTask(ctx, &Step{Config: s.Config, Stage: int(id)}, messages, func(t *task, foreign exchange.Bucket) error {
		if t.stage.Head.External != nil {
			t.in.work = []operator.Portion{{Subpartition: -1, Buckets: []exchange.Bucket{foreign}}}
		}
		r, err := t.run(s.Observed)
		if err != nil {
			return err
		}
		return out.json(noteKey, note{Report: r})
	})
	if cut, ok := errors.AsType[CutOff](err); ok {
		return out.json(noteKey, note{CutOff: cut})
	}
	return err
}

// withTask readies the task that some messages make up, and passes it to f with any rows from another SDK.
func (w *Worker) withTask(ctx context.Context, s *Step, messages iter.Seq[[]byte], f func(*task, exchange.Bucket) error) error {
	return w.do(ctx, s, true, func(ctx context.Context, p *Plan, dir *staging.Dir) error {
		return newTask(ctx, &s.Config, p, dir, p.Stages[s.Stage-1]).with(messages, f)
	})
}

func newTask(ctx context.Context, c *Config, p *Plan, dir *staging.Dir, s *plan.Stage) *task {
	return &task{dir: dir, plan: p, stage: s, memory: c.Memory, staged: dir.Store(ctx, p.BatchRows), views: map[int][]graph.View{}, info: newInfo(ctx, c, p)}
}

func newInfo(ctx context.Context, c *Config, p *Plan) graph.Task {
	return graph.Task{
		Context: ctx, Stop: new(atomic.Bool), Run: c.Run, Attempt: strings.ToLower(rand.Text()[:16]),
		BatchRows: p.BatchRows, Metrics: make([]graph.MetricValue, len(p.Graph.Metrics)),
	}
}

// withLocalStore gives f a store of that much memory, which spills to this machine's temporary directory.
func withLocalStore(ctx context.Context, p *Plan, memory int64, f func(*exchange.Store) error) error {
	spill, err := workdir.NewSpill(ctx, "")
	if err != nil {
		return err
	}
	defer spill.Close()
	return f(&exchange.Store{Context: context.WithoutCancel(ctx), FS: spill.Disk, NewFile: spill.NewFile, Capacity: memory, BatchRows: p.BatchRows})
}

func (t *task) with(messages iter.Seq[[]byte], f func(*task, exchange.Bucket) error) error {
	defer context.AfterFunc(t.info.Context, func() { t.info.Stop.Store(true) })()
	return t.stage.Head.Guard(func() error {
		return withLocalStore(t.info.Context, t.plan, t.memory/4, func(local *exchange.Store) error {
			t.local, t.began = local, time.Now()
			foreign, err := t.receive(messages)
			if err != nil || t.Tasks == 0 { // another SDK's rows come also to a job that was cut off
				return err
			}
			t.meters = make([]stage.Meter, t.Tasks)
			t.info.Index, t.info.Parallelism, t.info.Round = t.Task, t.Tasks, t.Round
			if t.in, err = t.open(t.plan, t.dir, t.staged, t.local); err != nil {
				return err
			}
			return f(t, foreign)
		})
	})
}

func (t *task) env() operator.Env {
	share := t.memory / 4 / int64(max(t.stage.Holders, 1))
	return operator.Env{Task: &t.info, Store: t.local, Memory: int(2 * share), ChunkBytes: min(t.plan.ChunkBytes, max(int(share>>t.plan.Bits), 1<<10))}
}

// receive takes the task's order, and keeps any rows from another SDK.
func (t *task) receive(messages iter.Seq[[]byte]) (_ exchange.Bucket, err error) {
	orders := 0
	var spool *operator.Spool
	var row graph.Batch
	for m := range messages {
		if len(m) == 0 || m[0] != rowMark {
			orders, err = orders+1, json.Unmarshal(m, &t.order)
		} else {
			f := t.plan.Formats[t.stage.Head.ID].Outputs[0]
			if spool == nil {
				spool, row = t.env().NewSpool(f), f.New()
			}
			row.Reset()
			if _, err = f.Value.ReadValue(row.Values, m[1:]); err == nil {
				err = spool.Append(row)
			}
		}
		if err := cmp.Or(err, t.info.Err()); err != nil {
			return nil, err
		}
	}
	if orders > 1 {
		return nil, graph.Final(fmt.Errorf("the Beam runner started a task %d times over", orders))
	}
	if spool == nil {
		return nil, nil
	}
	err = spool.Close()
	return spool.Part.All(), err
}

func (t *task) run(observed bool) (r *report, _ error) {
	if observed {
		stop := t.beat()
		defer func() { stop(r) }()
	}
	p, env, began := t.plan, t.env(), t.began
	run := &stage.Run{Stage: t.stage, Report: new(graph.StageReport), Views: t.views, Meters: t.meters}
	run.Tasks, run.Bits, run.Work, run.Splits = t.Tasks, t.Bits, make([][]operator.Portion, t.Tasks), make([][]int, t.Tasks)
	if t.in.cuts != nil {
		if err := t.trim(); err != nil {
			return nil, err
		}
	}
	run.Work[t.Task] = t.in.work
	try := &stage.Task{
		Plan: p.Plan, Sizes: p.Sizes, Index: t.Task, NewInfo: func(int, int) graph.Task { return t.info },
		Store: t.local, Returned: t.local, Memory: env.Memory, LaneBytes: env.ChunkBytes, Sources: map[int]graph.SourcePlan{},
		Stopwatch: t.board.Stopwatch(),
	}
	for id, rows := range t.in.splits {
		splits := p.Formats[id].Partials.New()
		if err := env.Read(rows, func(b graph.Batch) error { splits.Append(b, 0, b.Len()); return nil }); err != nil {
			return nil, err
		}
		try.Sources[id] = graph.SourcePlan{Splits: splits.Values}
		for i := 0; id == t.stage.Head.ID && i < splits.Len(); i++ {
			run.Splits[t.Task] = append(run.Splits[t.Task], i)
		}
	}
	for i, rows := range t.in.sides {
		e := t.stage.Sides[i]
		side, err := loadSide(env, p, e, rows, t.memory)
		if err != nil {
			return nil, err
		}
		defer side.Close()
		run.Views[e.To.ID] = append(run.Views[e.To.ID], side.View)
	}
	if t.stage.Stateful {
		try.Rounds = operator.NewRounds(p.Graph, t.stage.Loop, t.local, p.Bits)
		try.Rounds.Operators = t.operators
		defer try.Rounds.Release()
	}
	if err := try.Run(run); err != nil {
		return nil, err
	}
	out := try.Outputs[0]
	defer out.Discard()
	r = &report{Stage: t.stage.ID, Task: t.Task, Metrics: out.Metrics, Read: out.Report, Join: run.Report.Join, Returned: map[int]exchange.PartitionIndex{}}
	r.Counts = try.Stopwatch.Counts(nil)
	if err := t.publish(r, out, try.Rounds); err != nil {
		return nil, err
	}
	r.Read.Start, r.Read.Duration, r.Spilled = time.Duration(began.UnixNano()-t.Began), time.Since(began), t.local.Spilled()
	return r, nil
}

// leastSideMemory lets a task with very little memory have side inputs all the same.
const leastSideMemory = 512 << 20

func loadSide(env operator.Env, p *Plan, e *plan.Edge, rows exchange.Bucket, memory int64) (side stage.Side, err error) {
	err = e.To.Guard(func() (err error) {
		side, err = stage.LoadSide(env, p.Plan, e, rows, max(memory, leastSideMemory))
		return err
	})
	return side, err
}

// publish stages all that the task made, lane by lane in one file, and names it in the report.
func (t *task) publish(r *report, out *stage.Output, rounds *operator.Rounds) error {
	entries, formats := t.local.NewPartition(), t.plan.AllFormats
	defer entries.Release(false)
	if head := t.stage.Head; head.Kind == graph.KindSolution {
		w := t.local.NewWriter(t.plan.Formats[head.ID].Outputs[0], exchange.Layout{Bits: t.plan.Bits, ChunkBytes: t.env().ChunkBytes}, entries.Add)
		if err := errors.Join(rounds.Solutions[head.ID].Save(t.env(), w.Write), w.Flush(), entries.Close(false)); err != nil {
			return err
		}
	}
	rows := entries.All()
	r.Outputs = make([]exchange.PartitionIndex, len(out.Partitions))
	for i, result := range t.stage.Outputs {
		if result.Shape != plan.Runs {
			rows = append(rows, out.Partitions[i].All()...)
			continue
		}
		var err error
		if r.Outputs[i], r.Returned[result.For.ID], err = t.stageRun(result, out.Partitions[i]); err != nil {
			return err
		}
	}
	for _, p := range out.Returned {
		rows = append(rows, p.All()...)
	}
	if err := t.staged.Gather(rows); err != nil {
		return err
	}
	for i, result := range t.stage.Outputs {
		if result.Shape != plan.Runs {
			r.Outputs[i] = out.Partitions[i].Index(formats)
		}
	}
	for id, p := range out.Returned {
		r.Returned[id] = p.Index(formats)
	}
	r.Entries = entries.Index(formats)
	return nil
}
