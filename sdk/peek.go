package sdk

import (
	"fmt"
	"os"
	"path"
	"sync"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/internal/value/show"
)

// Peek passes all elements on, and prints the first n that reach it to standard error, shortened,
// with the line of the call. On a cluster each worker process prints its own, to its log.
func (c Collection[T]) Peek(n int) Collection[T] { return Collection[T]{r: peek(c.r, n)} }

// Peek is as [Collection.Peek].
func (k Keyed[K, V]) Peek(n int) Keyed[K, V] { return Keyed[K, V]{r: peek(k.r, n)} }

func peek(in build.Ref, n int) build.Ref {
	var mu sync.Mutex
	site, printed := path.Base(build.Site()), map[string]int{} // by run
	return build.RowForRow(addKernel(in, "Peek", nil, build.Out{KeepsKey: true}, func() kernel {
		wanted := n > 0
		return func(task *graph.Task, b graph.Batch, out graph.Receiver) error {
			for row := 0; wanted && row < b.Len(); row++ {
				mu.Lock()
				wanted = printed[task.Run] < n
				printed[task.Run]++
				mu.Unlock()
				if wanted {
					fmt.Fprintf(os.Stderr, "peek %s: %s\n", site, show.Element(build.ElementAt(b, row)...))
				}
			}
			return out(b)
		}
	}))
}
