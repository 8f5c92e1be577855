package sdk

import (
	"errors"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// Output is a further output of one long-form step, beside its main one. List it
// among the step's uses, emit to it, and then take its collection.
type Output[T any] struct {
	out *extraOutput
}

type extraOutput struct {
	r          build.Ref
	declared   bool
	newEmitter func() flusher
}

// NewOutput returns an output for one step of the pipeline.
func NewOutput[T any](p *Pipeline) Output[T] {
	return Output[T]{&extraOutput{r: build.Ref{B: p.builder()}, newEmitter: func() flusher { return new(emitter[T]) }}}
}

func (o Output[T]) declare(d *doStep) {
	switch {
	case o.out == nil:
		d.Err = errors.New("an output did not come from NewOutput")
	case o.out.declared:
		d.Err = errors.New("an output can be listed once, by one step")
	default:
		o.out.declared = true
		d.outputs = append(d.outputs, o.out)
		d.Outputs = append(d.Outputs, build.Out{Value: graph.TypeOf[T]})
	}
}

// Emit adds an element to the output.
func (o Output[T]) Emit(ctx *Context, element T) {
	for i, key := range ctx.outputKeys {
		if key == o.out {
			ctx.emitters[i].(*emitter[T]).emit(element)
			return
		}
	}
	panic(graph.Abort{Err: Final(errors.New("it emits to an output that is not listed among its uses"))})
}

// Collection returns what is emitted to the output. Call it after adding the step.
func (o Output[T]) Collection() Collection[T] {
	if o.out == nil {
		return Collection[T]{}
	}
	if !o.out.declared {
		o.out.r.B.Fail("", errors.New("no step has listed this output among its uses yet"))
	}
	return Collection[T]{r: o.out.r}
}
