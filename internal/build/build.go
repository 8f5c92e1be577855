// Package build assembles a graph for the typed packages sdk and iteration. It
// knows nothing of type parameters, and never panics: faults collect, each with
// the user's line.
package build

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
)

// Builder holds a pipeline under construction.
type Builder struct {
	nodes   []*graph.Node
	loops   []*graph.Loop
	metrics []graph.Metric
	errs    []error

	// stray is set if the builder only stands in for the pipeline of a zero collection.
	stray error
	// These three are guarded by the lock of strays.
	building     bool
	straysBefore int
	adopted      []error

	scope  []string
	scopes names
	// workers holds, for the last node of a step that takes several, those that do its work.
	workers map[*graph.Node][]*graph.Node
	// results holds, for the node that a composite gives, that composite.
	results  map[*graph.Node]Scope
	lastLoop Scope
	// about holds what follows a node's name in its title.
	about map[*graph.Node]string
	// Body is the loop whose body is being built, if any.
	Body *Body
}

// Ref is a collection. One with no node stands for a step that could not be
// built, and what is built on it adds no further error.
type Ref struct {
	B      *Builder
	Node   *graph.Node
	Output int
}

// Wrap and Unwrap convert between a Ref and sdk's Collection or Keyed, which
// hold one and nothing else.
func Wrap[C any](r Ref) C {
	var c C
	if unsafe.Sizeof(c) == unsafe.Sizeof(r) {
		*(*Ref)(unsafe.Pointer(&c)) = r
	}
	return c
}

// Unwrap undoes [Wrap].
func Unwrap[C any](c C) Ref {
	if unsafe.Sizeof(c) != unsafe.Sizeof(Ref{}) {
		return Ref{}
	}
	return *(*Ref)(unsafe.Pointer(&c))
}

// Port returns the collection's place in the graph.
func (r Ref) Port() graph.Port { return graph.Port{Node: r.Node.ID, Output: r.Output} }

// Schema returns the collection's element type, which is empty if it is broken.
func (r Ref) Schema() graph.Schema {
	if r.Node == nil {
		return graph.Schema{}
	}
	return r.Node.Outputs[r.Output].Schema
}

// Node returns the node of that ID.
func (b *Builder) Node(id int) *graph.Node { return b.nodes[id] }

// Fail records a fault of the named step at the user's line.
func (b *Builder) Fail(step string, err error) {
	if b == nil || err == nil {
		return
	}
	if step == "" {
		b.errs = append(b.errs, fmt.Errorf("%s: %w", Site(), err))
		return
	}
	path := strings.Join(append(slices.Clone(b.scope), step), "/")
	b.errs = append(b.errs, &graph.StepError{Step: path, Site: Site(), Err: err})
}

// Blame records a fault of a node at the line that added it.
func (b *Builder) Blame(n *graph.Node, err error) { b.errs = append(b.errs, n.Blame(err)) }

// Replicator is a source of which every task reads all splits, if Replicated
// says so. Package io/replicating makes one of any source.
type Replicator interface {
	Replicated() bool
}

// TypeFunc is an instance of graph.TypeOf.
type TypeFunc func() (*graph.Type, error)

// Known returns the TypeFunc of a type that is at hand.
func Known(t *graph.Type) TypeFunc { return func() (*graph.Type, error) { return t, nil } }

// Out describes an output.
type Out struct {
	// Key is set if the step makes new keys. KeepsKey is set if it passes on
	// those of its first input.
	Key      TypeFunc
	KeepsKey bool
	// Value is nil if the step passes on the values of its first input.
	Value TypeFunc
}

// Same is the output of a step that changes neither keys nor values.
var Same = []Out{{KeepsKey: true}}

// Step describes a node to add.
type Step struct {
	// Node has the kind, name, executable and flags.
	Node   graph.Node
	Inputs []Ref
	// Partitioner applies to every input.
	Partitioner partitioning.Partitioner
	Sides       []Ref
	Outputs     []Out
	// About says what the step reads, writes or calls, if anything.
	About string
	// Err is a fault that the caller found in its arguments.
	Err error
}

// NilFunc returns an error if isNil.
func NilFunc(isNil bool) error {
	if isNil {
		return errors.New("the function is nil")
	}
	return nil
}

// Add adds a step to the pipeline of its inputs, and returns its first output.
func Add(s Step) Ref {
	var standIn *Builder
	for _, in := range slices.Concat(s.Inputs, s.Sides) {
		if in.B != nil && in.B.stray == nil {
			return in.B.Add(s)
		}
		standIn = cmp.Or(standIn, in.B)
	}
	if standIn != nil {
		return Ref{B: standIn}
	}
	return Stray(s.Node.Name)
}

// Add adds a step, and returns its first output.
func (b *Builder) Add(s Step) Ref {
	if b == nil {
		return Ref{}
	}
	b.Begin()
	if b.Body != nil && !b.Body.PerRound {
		if r, rewritten := b.Body.addAllRound(s); rewritten {
			return r
		}
	}
	return b.add(s)
}

func (b *Builder) add(s Step) Ref {
	broken := Ref{B: b}
	if s.Err != nil {
		b.Fail(s.Node.Name, s.Err)
		return broken
	}
	if !b.Owns(s.Node.Name, s.Inputs...) || !b.Owns(s.Node.Name, s.Sides...) {
		return broken
	}
	if s.Node.Kind == graph.KindExit && b.Body != nil {
		// An exit belongs to no loop, so the graph cannot tell in which it was asked for.
		if from := s.Inputs[0].Node; from.Loop != 0 && from.Loop != b.Body.Loop.ID {
			b.Fail(s.Node.Name, fmt.Errorf("%q belongs to another loop's body, and is used outside it: make it an output of that loop", from.Path()))
			return broken
		}
	}
	n := s.Node
	n.ID, n.Scope, n.Site = len(b.nodes), slices.Clone(b.scope), Site()
	if b.Body != nil && n.Kind != graph.KindExit {
		n.Loop = b.Body.Loop.ID
		n.AllRound = n.AllRound && !b.Body.PerRound
	} else {
		n.AllRound = false
	}
	for _, in := range s.Inputs {
		n.Inputs = append(n.Inputs, graph.Input{From: in.Port(), Partitioner: s.Partitioner})
	}
	for i, side := range s.Sides {
		n.Sides[i].From = side.Port()
	}
	for _, out := range s.Outputs {
		described, err := b.describe(out, s.Inputs, n.ID)
		if err != nil {
			b.Fail(n.Name, err)
			return broken
		}
		n.Outputs = append(n.Outputs, described)
	}
	if b.about == nil {
		b.about = map[*graph.Node]string{}
	}
	b.nodes, b.about[&n] = append(b.nodes, &n), s.About
	return Ref{B: b, Node: &n}
}

// Owns reports whether the collections are sound and of this pipeline, and
// records a fault of the step where none has been yet.
func (b *Builder) Owns(step string, refs ...Ref) bool {
	for _, r := range refs {
		switch {
		case r.B == nil:
			b.Fail(step, errZeroInput)
		case r.B.stray != nil:
			b.strayFaults(r.B.stray)
		case r.B != b:
			b.Fail(step, errors.New("an input belongs to another pipeline"))
		case r.Node != nil:
			continue
		}
		return false
	}
	return true
}

func (b *Builder) describe(out Out, inputs []Ref, id int) (described graph.Output, err error) {
	var first graph.Output
	if len(inputs) > 0 {
		first = inputs[0].Node.Outputs[inputs[0].Output]
	}
	switch {
	case out.KeepsKey:
		described.Key, described.KeyID = first.Key, first.KeyID
		if len(inputs) > 1 && first.Key != nil {
			described.KeyID = id + 1
		}
	case out.Key != nil:
		if described.Key, err = out.Key(); err != nil {
			return described, fmt.Errorf("the key type: %w", err)
		}
		described.KeyID = id + 1
	}
	described.Value = first.Value
	if out.Value != nil {
		described.Value, err = out.Value()
	}
	return described, err
}

// Metric declares a metric, or finds the one of that name, and returns its index.
func (b *Builder) Metric(m graph.Metric) int {
	i := slices.IndexFunc(b.metrics, func(o graph.Metric) bool { return o.Name == m.Name })
	if i < 0 {
		b.metrics = append(b.metrics, m)
		return len(b.metrics) - 1
	}
	if b.metrics[i].Kind != m.Kind {
		b.Fail("", fmt.Errorf("metric %q is already a %s", m.Name, b.metrics[i].Kind))
	}
	return i
}

// DoneBy marks the collection as the end of a step of several nodes. A name given
// to it then goes to the workers, whose failures must carry it, and a parallelism
// to them as well.
func (r Ref) DoneBy(workers ...Ref) Ref {
	if r.Node == nil {
		return r
	}
	if r.B.workers == nil {
		r.B.workers = map[*graph.Node][]*graph.Node{}
	}
	var nodes []*graph.Node
	for _, w := range workers {
		nodes = append(nodes, w.workers()...)
	}
	r.B.workers[r.Node] = nodes
	return r
}

func (r Ref) workers() []*graph.Node {
	if nodes := r.B.workers[r.Node]; nodes != nil {
		return nodes
	}
	return []*graph.Node{r.Node}
}

// Rename names the step or the composite that made the collection.
func (r Ref) Rename(name string) {
	switch {
	case r.Node == nil:
	case name == "":
		r.B.Fail(r.Node.Name, errors.New("a step's name cannot be empty"))
	case r.B.results[r.Node].b != nil:
		r.B.results[r.Node].rename(name)
	default:
		for _, n := range r.workers() {
			if n.Name = name; namedByUser() {
				delete(r.B.about, n)
			}
		}
	}
}

// SetParallelism fixes the task count of the step that made the collection.
func (r Ref) SetParallelism(n int) {
	switch {
	case r.Node == nil:
	case n < 1 || n > graph.MaxParallelism:
		r.B.Fail(r.Node.Name, fmt.Errorf("parallelism %d is outside 1 to %d", n, graph.MaxParallelism))
	case r.Node.Exec.Place != nil && n != r.Node.Parallelism:
		r.B.Fail(r.Node.Name, fmt.Errorf("it makes %d partitions, and cannot have parallelism %d", r.Node.Parallelism, n))
	default:
		r.Node.Parallelism = n
		for _, worker := range r.workers() {
			worker.Parallelism = n
		}
	}
}

// SetResultType chooses the type of the edges that leave the collection.
func (r Ref) SetResultType(t partitioning.ResultType) {
	switch {
	case r.Node == nil:
	case t != 0 && !slices.Contains(partitioning.ResultTypes(), t):
		r.B.Fail(r.Node.Name, fmt.Errorf("there is no %v", t))
	default:
		r.Node.Outputs[r.Output].ResultType = t
	}
}

// Of returns the builder of an sdk.Pipeline, which holds one and nothing else.
func Of[P any](pipeline *P) *Builder { return (*Builder)(unsafe.Pointer(pipeline)) }

// Owner undoes [Of].
func Owner[P any](b *Builder) *P { return (*P)(unsafe.Pointer(b)) }
