package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
	"github.com/millrace/millrace/runner/portable/internal/staging"
)

// Turn ends the wave before it, if that was due, and starts the wave after it, if that
// is due. Output 0 takes the state, and the others the orders for each group of stages. The first turn
// of a job reads the state from the staging directory, and the last writes it there,
// or else returns a [CutOff].
func (w *Worker) Turn(ctx context.Context, s *Step, notes iter.Seq[[]byte], outputs []Emit) error {
	err := w.do(ctx, s, true, func(ctx context.Context, p *Plan, dir *staging.Dir) error {
		state, reports, err := gather(ctx, s, dir, notes)
		if err == nil && s.Detached && s.Before == None && s.From == 0 {
			if err = w.deputy.Check(ctx, dir); err == nil {
				tell(ctx, dir, progressFile, state.Progress)
			}
		}
		if err != nil {
			return err
		}
		if err := newTurn(ctx, &s.Config, p, dir, state).take(s, reports, outputs); err != nil {
			return err
		}
		if s.After != None {
			return outputs[0].json(noteKey, note{State: state})
		}
		if err := state.save(ctx, dir, stateFile(s.Job)); err != nil || !s.Detached {
			return err
		}
		return w.deputy.After(ctx, p, dir, s.Job, state)
	})
	if cut, ok := errors.AsType[CutOff](err); ok && s.After != None {
		return outputs[0].json(noteKey, note{CutOff: cut})
	}
	return err
}

func gather(ctx context.Context, s *Step, dir *staging.Dir, notes iter.Seq[[]byte]) (state *State, reports []*report, err error) {
	if s.Before == None {
		state, err = load(ctx, dir, stateFile(s.From))
		return state, nil, err
	}
	states := 0
	for m := range notes {
		var n note
		switch err := json.Unmarshal(m, &n); {
		case err != nil:
			return nil, nil, err
		case n.CutOff != "":
			return nil, nil, n.CutOff
		case n.State != nil:
			state, states = n.State, states+1
		case n.Report != nil:
			reports = append(reports, n.Report)
		}
	}
	if states != 1 {
		return nil, nil, graph.Final(fmt.Errorf("the Beam runner delivered the run's state %d times", states))
	}
	return state, reports, nil
}

// turn gives out the orders of one wave. Its store has no memory, so what assigning writes is staged too.
type turn struct {
	*State
	config *Config
	plan   *Plan
	dir    *staging.Dir
	env    operator.Env
	// inputs has those that are open, since assigning asks for each several times.
	inputs map[*plan.Edge]*exchange.Result
}

func newTurn(ctx context.Context, c *Config, p *Plan, dir *staging.Dir, state *State) *turn {
	task := &graph.Task{Context: ctx, Stop: new(atomic.Bool), BatchRows: p.BatchRows}
	context.AfterFunc(ctx, func() { task.Stop.Store(true) })
	return &turn{State: state, config: c, plan: p, dir: dir, env: operator.Env{
		Task: task, Store: dir.Store(ctx, p.BatchRows), Memory: int(c.Memory / 2), ChunkBytes: 16 << 10,
	}}
}

// take does what is due.
func (t *turn) take(s *Step, reports []*report, outputs []Emit) (err error) {
	due := t.Wave == s.Before
	if due {
		err = t.checkpoint(t.finish(t.plan, reports))
	}
	for err == nil && t.Wave < len(t.plan.Waves) && t.plan.Waves[t.Wave].Resident {
		due, err = true, t.checkpoint(runResident(t))
	}
	if err == nil && t.Wave == s.After {
		due, err = true, t.start(t.plan.Waves[s.After], outputs[1:])
	}
	if err == nil && due {
		t.tell()
	}
	return err
}

// checkpoint saves the state, unless an error came before.
func (t *turn) checkpoint(err error) error {
	if err != nil || !t.config.Resumable || t.Sunk {
		return err
	}
	return t.save(t.env.Task.Context, t.dir, checkpointFile)
}

func (t *turn) tell() {
	if t.config.Observed {
		tell(t.env.Task.Context, t.dir, progressFile, t.Progress)
	}
}

func (t *turn) open(x exchange.Index) *exchange.Result {
	return t.env.Store.Open(t.dir.Path(), x, t.plan.AllFormats)
}

func (t *turn) start(wave *Wave, outputs []Emit) error {
	t.inputs = map[*plan.Edge]*exchange.Result{}
	if t.WaveBegan = time.Now().UnixNano(); wave.Loop != nil && wave.ID == wave.First {
		t.RoundBegan = t.WaveBegan
		for _, e := range wave.Loop.Edges {
			if e.Role == plan.Initial && t.Round == 0 {
				t.Steps[e.To.ID] = t.Results[e.Result.ID]
			}
		}
	}
	for i, group := range wave.Groups() {
		for _, s := range group {
			if err := s.Head.Guard(func() error { return t.startStage(s, wave.Resident, outputs[i]) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *turn) input(e *plan.Edge) *exchange.Result {
	switch {
	case t.inputs[e] != nil:
	case e.Variable != 0:
		t.inputs[e] = t.open(t.Steps[e.Variable-1])
	case e.Spent(t.Round):
		t.inputs[e] = new(exchange.Result)
	default:
		t.inputs[e] = t.open(t.Results[e.Result.ID])
	}
	return t.inputs[e]
}

func (t *turn) startStage(s *plan.Stage, resident bool, out Emit) error {
	p, run := t.plan, &stage.Run{Stage: s, Report: &t.Report.Stages[s.ID-1]}
	run.Report.Runs, run.Report.Decisions = run.Report.Runs+1, nil
	var cuts []operator.Cut
	assigner := &stage.Assigner{
		Plan: p.Plan, Sizes: p.Sizes, Workers: p.Tasks, Env: t.env, Input: t.input,
		Ranges: func(r *stage.Run) (err error) { cuts, err = t.cutRuns(r); return err },
	}
	if len(s.Inputs) == 0 {
		run.Tasks = cmp.Or(s.Parallelism, len(t.Steps[s.Head.ID].Tasks))
		run.Work = make([][]operator.Portion, run.Tasks)
	} else if err := assigner.Assign(run); err != nil {
		return err
	}
	t.Counts.Add(meter.Count{Step: s.Head.ID, In: run.Stored})
	run.Report.Tasks = make([]graph.TaskReport, run.Tasks)
	var sides []exchange.Bucket
	for _, e := range s.Sides {
		if !resident { // there, tasks share them
			sides = append(sides, t.input(e).All())
		}
	}
	sources := map[*graph.Node]*exchange.Result{}
	for _, n := range p.Nodes(s) {
		if n.Kind == graph.KindSource {
			sources[n] = t.open(t.Steps[n.ID])
		}
	}
	entries := t.open(t.Steps[s.Head.ID])
	for task, work := range run.Work {
		o := &order{Task: task, Tasks: run.Tasks, Bits: run.Bits, Round: t.Round, Began: t.Began, Splits: map[int][]piece{}, fileNumbers: map[*exchange.File]int{}}
		for _, part := range work {
			if rows, _ := part.Size(); rows == 0 && part.Subpartition >= 0 {
				continue
			}
			named := portion{Subpartition: part.Subpartition}
			for i, rows := range part.Buckets {
				if s.Head.Kind == graph.KindSolution && i == 0 { // a solution set starts again from its entries
					rows = slices.Concat(rows, entries.Lane(part.Subpartition))
				}
				named.Buckets = append(named.Buckets, o.name(p, rows))
			}
			o.Work = append(o.Work, named)
		}
		for _, rows := range sides {
			o.Sides = append(o.Sides, o.name(p, rows))
		}
		for i := task; cuts != nil && i <= task+1; i++ {
			o.Cuts = append(o.Cuts, cut{cuts[i].Run, o.name(p, cuts[i].Row), cuts[i].Doubt})
		}
		for n, splits := range sources {
			o.Splits[n.ID] = o.name(p, splits.Task(task%len(splits.Tasks)))
		}
		if err := out.json(key(s.ID, task), o); err != nil {
			return err
		}
	}
	return nil
}
