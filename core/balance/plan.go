package balance

// Input describes one edge into the stage being planned.
//
// The inputs that are inter-key correlated, not broadcast, and share a Side
// number form a side: one operand of the operator, read as their union.
type Input struct {
	// Bytes holds the size of each cell, as Bytes[partition][subpartition].
	// It is rectangular, at least 1x1, and has no negative entry.
	Bytes [][]int64
	// Side tells which operand of the operator this input is.
	Side int
	// Broadcast means that every task reads the whole input.
	Broadcast bool
	// InterKeyCorrelated means that equal keys of this and other such inputs
	// must meet in one task.
	InterKeyCorrelated bool
	// IntraKeyCorrelated means that all of this input's records for a key must
	// stay together, so its columns are never cut.
	IntraKeyCorrelated bool
}

// Config holds the settings of the balancer. No field may be negative.
type Config struct {
	// SkewedFactor is how many times its side's median a column must exceed
	// for [Compute] to cut it.
	SkewedFactor float64
	// SkewedThreshold is how many bytes a column must exceed for [Compute] to
	// cut it.
	SkewedThreshold int64
	// BytesPerTask is the load to aim at when the task count is free.
	BytesPerTask int64
	// Parallelism is the task count when the inputs have no side.
	Parallelism int
	// MinParallelism is the fewest tasks allowed when the inputs have a side.
	MinParallelism int
	// MaxParallelism is the most tasks allowed when the inputs have a side.
	// A value above 65,536 counts as 65,536.
	MaxParallelism int
}

// Range is the indexes from Lo to Hi, both included.
type Range struct{ Lo, Hi int }

// Block is a rectangle of cells in one input.
type Block struct{ Partitions, Subpartitions Range }

// Plan assigns cells to tasks.
type Plan struct {
	// Tasks[t][i] lists the blocks that task t reads of input i, sorted by first
	// subpartition, then first partition. A list may be empty, and its blocks
	// need not be adjacent.
	Tasks [][][]Block
}

// Loads returns the bytes that each task reads, broadcast inputs included.
// Any part of a block that lies outside the inputs counts as nothing.
func (p Plan) Loads(inputs []Input) []int64 {
	loads := make([]int64, len(p.Tasks))
	for t, task := range p.Tasks {
		for i, blocks := range task[:min(len(task), len(inputs))] {
			for _, b := range blocks {
				loads[t] += b.bytes(inputs[i].Bytes)
			}
		}
	}
	return loads
}

func (b Block) bytes(matrix [][]int64) int64 {
	var sum int64
	for _, row := range clip(matrix, b.Partitions) {
		for _, cell := range clip(row, b.Subpartitions) {
			sum += cell
		}
	}
	return sum
}

func clip[T any](s []T, r Range) []T {
	lo, hi := max(r.Lo, 0), min(r.Hi, len(s)-1)
	if lo > hi {
		return nil
	}
	return s[lo : hi+1]
}

func (in Input) whole() Block {
	return Block{Range{0, len(in.Bytes) - 1}, Range{0, len(in.Bytes[0]) - 1}}
}
