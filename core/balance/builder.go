package balance

import (
	"cmp"
	"slices"
)

// builder collects blocks in any order and turns them into a Plan.
type builder struct {
	*problem
	tasks   int
	entries []entry
}

type entry struct {
	list  int // task*len(inputs) + input
	block Block
}

func (p *problem) newBuilder(tasks int) builder {
	return builder{p, tasks, make([]entry, 0, 2*tasks*len(p.inputs))}
}

func (b *builder) addBlock(task, input int, block Block) {
	if block.Partitions.Lo <= block.Partitions.Hi && block.Subpartitions.Lo <= block.Subpartitions.Hi {
		b.entries = append(b.entries, entry{task*len(b.inputs) + input, block})
	}
}

// addRows gives a task the same rows of each of a side's inputs, as far as the
// input has them.
func (b *builder) addRows(task int, s *side, rows, columns Range) {
	for _, i := range s.members {
		b.addBlock(task, i, Block{Range{rows.Lo, min(rows.Hi, len(b.inputs[i].Bytes)-1)}, columns})
	}
}

// addColumns gives a task whole columns of every side.
func (b *builder) addColumns(task int, columns Range) {
	for g := range b.sides {
		b.addRows(task, &b.sides[g], Range{0, b.sides[g].rows - 1}, columns)
	}
}

// addLoose gives a task a run of a loose input's units.
func (b *builder) addLoose(task, input int, units Range) {
	in := b.inputs[input]
	if in.IntraKeyCorrelated {
		b.addBlock(task, input, Block{in.whole().Partitions, units})
		return
	}
	// A run of cells lacks the start of its first row and the end of its last,
	// which divides the columns into three bands.
	width := len(in.Bytes[0])
	from, to := units.Lo%width, units.Hi%width+1
	edges := [...]int{0, min(from, to), max(from, to), width}
	for k, column := range edges[:3] {
		rows := Range{units.Lo / width, units.Hi / width}
		if column < from {
			rows.Lo++
		}
		if column >= to {
			rows.Hi--
		}
		b.addBlock(task, input, Block{rows, Range{column, edges[k+1] - 1}})
	}
}

// plan adds the broadcast inputs and lays all the lists out in one array.
func (b *builder) plan() Plan {
	width := len(b.inputs)
	for i, in := range b.inputs {
		if in.Broadcast {
			for t := range b.tasks {
				b.addBlock(t, i, in.whole())
			}
		}
	}

	counts := make([]int, b.tasks*width)
	for _, e := range b.entries {
		counts[e.list]++
	}
	lists, free := make([][]Block, len(counts)), make([]Block, len(b.entries))
	for k, n := range counts {
		lists[k], free = free[:0:n], free[n:]
	}
	for _, e := range b.entries {
		lists[e.list] = append(lists[e.list], e.block)
	}
	for k := range lists {
		lists[k] = fuse(lists[k])
	}

	tasks := make([][][]Block, b.tasks)
	for t := range tasks {
		tasks[t], lists = lists[:width:width], lists[width:]
	}
	return Plan{tasks}
}

// fuse joins blocks that have the same rows and neighbouring columns, and puts
// the rest in the order that Plan documents.
func fuse(blocks []Block) []Block {
	if len(blocks) < 2 {
		return blocks
	}
	slices.SortFunc(blocks, func(a, b Block) int {
		return cmp.Or(a.Partitions.Lo-b.Partitions.Lo, a.Partitions.Hi-b.Partitions.Hi, a.Subpartitions.Lo-b.Subpartitions.Lo)
	})
	out := blocks[:1]
	for _, b := range blocks[1:] {
		if last := &out[len(out)-1]; last.Partitions == b.Partitions && last.Subpartitions.Hi+1 == b.Subpartitions.Lo {
			last.Subpartitions.Hi = b.Subpartitions.Hi
		} else {
			out = append(out, b)
		}
	}
	slices.SortFunc(out, func(a, b Block) int {
		return cmp.Or(a.Subpartitions.Lo-b.Subpartitions.Lo, a.Partitions.Lo-b.Partitions.Lo)
	})
	return out
}
