package transforms

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/sdk"
)

const maxParts = 1024

// Partition splits a collection into n, from 1 to 1024, in one pass and with no
// shuffle. Each element goes to the one, from 0 to n-1, that part names; any other
// number fails the run.
func Partition[T any](c sdk.Collection[T], n int, part func(T) int) []sdk.Collection[T] {
	p := c.Pipeline()
	if n < 1 || n > maxParts {
		p.Fail(fmt.Errorf("the number of parts must be from 1 to %d, not %d", maxParts, n))
		// The caller is about to index these, and should get to see the error.
		return make([]sdk.Collection[T], min(max(n, maxParts), 1<<20))
	}
	if part == nil {
		p.Fail(errors.New("the function that names an element's part is nil"))
	}
	// Part 0 is the step's main output.
	others, uses := make([]sdk.Output[T], n-1), make([]sdk.Use, n-1)
	for i := range others {
		others[i] = sdk.NewOutput[T](p)
		uses[i] = others[i]
	}
	parts := []sdk.Collection[T]{sdk.Do(c, func(ctx *sdk.Context, v T, emit func(T)) error {
		switch i := part(v); {
		case i < 0 || i >= n:
			return sdk.Final(fmt.Errorf("an element was sent to part %d, and the parts are 0 to %d", i, n-1))
		case i == 0:
			emit(v)
		default:
			others[i-1].Emit(ctx, v)
		}
		return nil
	}, uses...).Named("Partition")}
	for _, o := range others {
		parts = append(parts, o.Collection())
	}
	return parts
}
