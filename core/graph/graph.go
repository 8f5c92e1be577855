package graph

import (
	"cmp"
	"path"
	"strings"

	"github.com/millrace/millrace/core/partitioning"
)

// Graph is a pipeline. Runners must not change it.
type Graph struct {
	// Nodes are in an order in which each follows its inputs.
	Nodes []*Node `json:"nodes"`
	// Loops are numbered from 1.
	Loops   []*Loop  `json:"loops,omitempty"`
	Metrics []Metric `json:"metrics,omitempty"`
}

// JoinKind says which rows a join gives.
type JoinKind string

// The kinds of join. A cross has unkeyed inputs. Semi and anti give left values
// as they are, and have no Exec.Pair.
const (
	InnerJoin JoinKind = "inner"
	LeftJoin  JoinKind = "left"
	RightJoin JoinKind = "right"
	FullJoin  JoinKind = "full"
	SemiJoin  JoinKind = "semi"
	AntiJoin  JoinKind = "anti"
	CrossJoin JoinKind = "cross"
)

// Splittable reports whether one key's rows of a side (0 left, 1 right) may be
// spread over tasks, which is also when the other side may be replicated.
func (k JoinKind) Splittable(side int) bool {
	switch k {
	case InnerJoin, CrossJoin:
		return true
	case LeftJoin, SemiJoin, AntiJoin:
		return side == 0
	case RightJoin:
		return side == 1
	}
	return false
}

// KeepsUnmatched reports whether the rows of a side that match nothing are in the result.
func (k JoinKind) KeepsUnmatched(side int) bool {
	return k == FullJoin || side == 0 && (k == LeftJoin || k == AntiJoin) || side == 1 && k == RightJoin
}

// Port is one output of one node.
type Port struct {
	Node   int `json:"node"`
	Output int `json:"output,omitempty"`
}

// Input is an edge into a node.
type Input struct {
	From        Port                     `json:"from"`
	Partitioner partitioning.Partitioner `json:"partitioner"`
}

// SideInput is a collection that every task of a node sees whole.
type SideInput struct {
	From Port `json:"from"`
	// View turns the whole collection into what [Operator.Start] takes. It
	// keeps the batch. Tasks may share a view.
	View func(all Batch) (View, error) `json:"-"`
	// Update, if set, puts later elements into a view that no other task shares. Each
	// replaces any with its key.
	Update func(view View, later Batch) error `json:"-"`
	// OnDisk, if set, makes the view of a keyed collection that does not fit in memory. Its keys are unique.
	OnDisk func(Index) View `json:"-"`
	// Unique marks a view that takes one element, or one for each key. Of a
	// collection that fires again and again, it gets the latest.
	Unique bool `json:"-"`
}

// Index finds the values of a side input that is on disk. Its methods may be called concurrently.
type Index interface {
	Len() int
	// Find appends to dst the value of the key with those canonical bytes, if there is one.
	Find(key []byte, dst Vector) error
	// Walk passes on all elements.
	Walk(Receiver) error
}

// View is a side input, ready for use. Only the node's operator looks inside.
type View any

// Output describes a collection.
type Output struct {
	Schema
	// KeyID is equal for collections whose keys were made by the same step and
	// not changed since. It is 0 for an unkeyed collection.
	KeyID int `json:"keyID,omitempty"`
	// ResultType is the user's choice for the edges that leave here, if any.
	ResultType partitioning.ResultType `json:"resultType,omitempty"`
	// Windowing is nil for a collection whose elements have no [Stamp].
	Windowing *Windowing `json:"windowing,omitempty"`
	// Unbounded marks a collection that may never end. It has a Windowing.
	Unbounded bool `json:"unbounded,omitempty"`
	// Revised marks a collection that holds accumulating panes, on their way to a
	// step that must take each in place of the one before.
	Revised bool `json:"revised,omitempty"`
	// Whole marks one that holds results that come only as their windows expire.
	Whole bool `json:"whole,omitempty"`
}

// Node is one step.
type Node struct {
	// ID is the node's index in [Graph.Nodes].
	ID   int  `json:"id"`
	Kind Kind `json:"kind"`
	// Scope names the composite transforms around the node, outermost first.
	Scope []string `json:"scope,omitempty"`
	// Name is unique within its scope.
	Name string `json:"name"`
	// Title is what people are shown in place of the path, such as "Read orders.parquet". Nothing
	// is stored under it, so it may differ from run to run. If it is empty, the path serves.
	Title string `json:"-"`
	// Site is the file and line of the user's code that added the node.
	Site    string      `json:"site,omitempty"`
	Inputs  []Input     `json:"inputs,omitempty"`
	Sides   []SideInput `json:"sides,omitempty"`
	Outputs []Output    `json:"outputs,omitempty"`
	// Parallelism is the number of tasks that the user asked for. With 0, a
	// node on a forward edge follows its input and the runner decides for others.
	Parallelism int `json:"parallelism,omitempty"`

	Join JoinKind `json:"join,omitempty"`
	// Replicated marks a source that every task reads whole.
	Replicated bool `json:"replicated,omitempty"`
	// Buckets, if not 0, marks a keyed source with this many splits, a power
	// of two, of which split i holds the keys that partitioning.HashChannel maps to i.
	Buckets int `json:"buckets,omitempty"`
	// LongForm marks a transform that sees its task, round and metrics. Any
	// other is a function of its input alone.
	LongForm bool `json:"longForm,omitempty"`
	// External is set on a node of KindExternal.
	External *External `json:"external,omitempty"`

	// Loop is the number of the loop whose body holds the node, or 0.
	Loop int `json:"loop,omitempty"`
	// AllRound marks a transform whose operators live as long as its loop.
	// Every other node starts afresh in each round.
	AllRound  bool `json:"allRound,omitempty"`
	Replayed  bool `json:"replayed,omitempty"`
	LastRound bool `json:"lastRound,omitempty"`

	Time  *TimeSpec `json:"time,omitempty"`
	Panes Panes     `json:"panes,omitzero"`

	Exec Exec `json:"-"`

	// exited is 1 after a function ended its goroutine inside [Node.Guard].
	exited int32
}

// Path returns the node's scope and name, joined by slashes. It is unique in the graph.
func (n *Node) Path() string {
	if len(n.Scope) == 0 {
		return n.Name
	}
	return strings.Join(n.Scope, "/") + "/" + n.Name
}

// Label says what the node is and where it was added, as in "Read orders.parquet (main.go:31)".
func (n *Node) Label() string {
	if n.Site == "" {
		return cmp.Or(n.Title, n.Path())
	}
	return cmp.Or(n.Title, n.Path()) + " (" + path.Base(n.Site) + ")"
}

// Output returns the description of a port.
func (g *Graph) Output(p Port) Output { return g.Nodes[p.Node].Outputs[p.Output] }

// Parallelism returns the task count that the user set on a node, or that it
// inherits along forward edges. With 0 the runner decides.
func (g *Graph) Parallelism(n *Node) int {
	for start := n; n.Parallelism == 0 && n.Kind != KindExit && n.Kind != KindFlatten; {
		// A transform that was reached is not replicated, so neither is its input.
		next, known := -1, n != start && n.Kind == KindTransform
		for _, in := range n.Inputs {
			if in.Partitioner == partitioning.Forward && (known || !g.Replicated(in.From)) {
				next = in.From.Node
			}
		}
		if next < 0 {
			break
		}
		n = g.Nodes[next]
	}
	return n.Parallelism
}

// Replicated reports whether every task has all of a collection, because it
// comes from a replicated source through transforms alone.
func (g *Graph) Replicated(p Port) bool {
	n := g.Nodes[p.Node]
	for n.Kind == KindTransform {
		n = g.Nodes[n.Inputs[0].From.Node]
	}
	return n.Replicated
}
