package build

import (
	"errors"
	"reflect"
	"runtime/debug"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/value/show"
)

// FailedOn adds to the error of a user's function the element that it was given: a value, or a key
// and a value. An error of a later step, which passed through the function, stays as it is.
func FailedOn(err error, element ...any) error {
	if len(element) == 0 || errors.As(err, new(*graph.StepError)) || errors.As(err, new(*show.Culprit)) {
		return err
	}
	return &show.Culprit{Err: err, Element: show.Element(element...)}
}

// Recovered returns what to panic with in place of r, which the caller has just recovered from a
// function that was given the element. The stack is still that of the panic.
func Recovered(r any, element ...any) graph.Abort {
	abort, ok := r.(graph.Abort)
	if !ok {
		abort.Err = &graph.PanicError{Value: r, Stack: debug.Stack()}
	}
	return graph.Abort{Err: FailedOn(abort.Err, element...)}
}

// Blame is deferred around a loop that passes a batch's elements to a user's function, and keeps row up to date.
func Blame(b graph.Batch, row *int) {
	if r := recover(); r != nil {
		panic(Recovered(r, ElementAt(b, *row)...))
	}
}

// ElementAt returns a row's key, if it has one, and its value. It returns nothing for a row out of range.
func ElementAt(b graph.Batch, row int) (element []any) {
	for _, v := range []graph.Vector{b.Keys, b.Values} {
		if v != nil && row >= 0 && row < v.Len() {
			element = append(element, reflect.ValueOf(v).Elem().FieldByName("Rows").Index(row).Interface())
		}
	}
	return element
}
