package sdk

import (
	"context"
	"errors"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

var errClosed = errors.New("the step has ended")

// Context is what a long-form function knows of its task. It is done when the
// run fails or is cancelled. Side inputs, outputs and metrics are reached through
// it, and only from the goroutine that the function was called on.
type Context struct {
	context.Context
	builder *build.Builder
	task    *graph.Task
	// What the step declared, and alongside what stands for each in this task.
	sideKeys   []*sideInput
	views      []graph.View
	outputKeys []*extraOutput
	emitters   []flusher
	memory     *memory
	stateKeys  []*stateDecl
	state      []graph.Vector
}

// Index returns the number of the task, from 0.
func (c *Context) Index() int { return c.task.Index }

// Parallelism returns the number of the step's tasks.
func (c *Context) Parallelism() int { return c.task.Parallelism }

// Round returns the number of the loop's round, from 0. It is 0 outside a loop.
func (c *Context) Round() int { return c.task.Round }

// Use is a side input or a further output that a long-form step declares.
type Use interface {
	declare(*doStep)
}

// Holding declares that a step holds elements back and emits them later, as one that
// batches does. What it emits then has no one element's timestamp or window, so like
// [MapPartition] it drops timestamps, and is refused on windowed or unbounded data.
func Holding() Use { return holding{} }

type holding struct{}

func (holding) declare(d *doStep) { d.Node.Exec.WholeTask = true }

// DoFn is one task's instance of a long-form step. Only Process is required.
type DoFn[T, U any] struct {
	// Process is called for each element.
	Process func(element T, emit func(U)) error
	// Finish is called after the task's last element. In a loop, that is at the
	// end of each round.
	Finish func(emit func(U)) error
	// EndLoop is called once after a loop's last round, on an all-round step.
	// It may emit only to collections that are themselves outputs of the loop.
	EndLoop func(emit func(U)) error
	// Teardown is called last, also after a failure.
	Teardown func() error
}

// Do is the long form of a step: f may fail, emits any number of elements, and
// can reach metrics and the side inputs and outputs listed in uses.
func Do[T, U any](c Collection[T], f func(ctx *Context, element T, emit func(U)) error, uses ...Use) Collection[U] {
	setup := func(ctx *Context) (DoFn[T, U], error) {
		return DoFn[T, U]{Process: func(v T, emit func(U)) error { return f(ctx, v, emit) }}, nil
	}
	return Collection[U]{r: addDo(c.r, "Do", f, false, setup, uses)}
}

// DoTask is [Do] with state of its own in each task: setup is called once per
// task, and the functions that it returns are never called concurrently.
//
// In an all-round loop body, setup is called once for the whole loop. A stream's
// checkpoint cannot see a closure's variables, so to be resumed the step must list
// a [TaskState] for each that matters, or [Stateless].
func DoTask[T, U any](c Collection[T], setup func(ctx *Context) (DoFn[T, U], error), uses ...Use) Collection[U] {
	return Collection[U]{r: addDo(c.r, "Do", setup, true, setup, uses)}
}

// doStep gathers what a long-form step declares.
type doStep struct {
	build.Step
	sides   []*sideInput
	outputs []*extraOutput
	// memory is nil unless the step is [Stateful].
	memory    *memory
	taskState []*stateDecl
}

func addDo[T, U any](in build.Ref, name string, f any, stateful bool, setup func(*Context) (DoFn[T, U], error), uses []Use) build.Ref {
	d := &doStep{Step: build.Step{
		Node:   graph.Node{Kind: graph.KindTransform, Name: name, LongForm: true, AllRound: stateful, Exec: graph.Exec{Forgets: stateful}},
		Inputs: []build.Ref{in}, Outputs: []build.Out{{Value: graph.TypeOf[U]}},
	}.Calling(f)}
	d.Node.Exec.Transform = func() graph.Operator {
		return &doOperator[T, U]{setup: setup, ctx: Context{builder: in.B, sideKeys: d.sides, outputKeys: d.outputs}, step: d}
	}
	return d.add(uses)
}

func (d *doStep) add(uses []Use) build.Ref {
	for _, use := range uses {
		if use == nil {
			d.Err = errors.New("a side input or output is nil")
			continue
		}
		use.declare(d)
	}
	r := build.Add(d.Step)
	for i, out := range d.outputs {
		out.r = build.Ref{B: r.B, Node: r.Node, Output: i + 1}
	}
	return r
}

type flusher interface {
	start(*graph.Task, graph.Receiver)
	flush() error
}

type doOperator[T, U any] struct {
	setup func(*Context) (DoFn[T, U], error)
	step  *doStep
	fn    DoFn[T, U]
	ctx   Context
	main  emitter[U]
	emit  func(U)
}

func (o *doOperator[T, U]) Start(task *graph.Task, sides []graph.View, outputs []graph.Receiver) (err error) {
	first := o.ctx.task == nil
	if o.ctx.task, o.ctx.views = task, sides; first {
		o.ctx.Context = task.Context
		o.emit = o.main.emitFunc()
		if o.ctx.stateKeys, o.ctx.state = o.step.taskState, task.State; task.State == nil {
			for _, s := range o.step.taskState {
				o.ctx.state = append(o.ctx.state, s.spec.Value.New())
			}
		}
		for _, out := range o.step.outputs {
			o.ctx.emitters = append(o.ctx.emitters, out.newEmitter())
		}
	}
	o.main.start(task, outputs[0])
	for i, e := range o.ctx.emitters {
		e.start(task, outputs[i+1])
	}
	if !first {
		return nil
	}
	if o.fn, err = o.setup(&o.ctx); err == nil && o.fn.Process == nil {
		err = errors.New("the function Process is nil")
	}
	return err
}

func (o *doOperator[T, U]) Process(in graph.Batch) error {
	stop, process, emit := o.ctx.task.Stop, o.fn.Process, o.emit
	rows, i := graph.Rows[T](in.Values), 0
	defer build.Blame(in, &i)
	for ; i < len(rows) && !stop.Load(); i++ {
		if err := process(rows[i], emit); err != nil {
			return build.FailedOn(err, build.ElementAt(in, i)...)
		}
	}
	return o.flush()
}

func (o *doOperator[T, U]) flush() error {
	for _, e := range o.ctx.emitters {
		if err := e.flush(); err != nil {
			return err
		}
	}
	return o.main.flush()
}

func (o *doOperator[T, U]) Finish() error {
	finish := o.fn.Finish
	if o.ctx.task.Closing {
		finish = o.fn.EndLoop
	}
	if finish != nil {
		if err := finish(o.emit); err != nil {
			return err
		}
	}
	return o.flush()
}

func (o *doOperator[T, U]) Close() error {
	if o.fn.Teardown == nil {
		return nil
	}
	return o.fn.Teardown()
}
