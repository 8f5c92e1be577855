package worker

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/io/filesystem"
	"github.com/millrace/millrace/runner/portable/internal/staging"
)

// Version changes with the plan or any format that a submitter and a worker share.
const Version = 2

// Emit gives a Beam element.
type Emit func(key, value []byte) error

// An element's value is JSON, or else rowMark and a row from another SDK.
const rowMark = 0

func (emit Emit) json(key []byte, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return emit(key, data)
}

// key makes the Beam key of a task. With the stage in it, a runner that hashes
// keys spreads the tasks of each stage differently.
func key(stage, task int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(nil, uint64(stage)), uint64(task))
}

var noteKey = []byte{0}

// note is what a turn receives: the state, and each task's report.
type note struct {
	State  *State  `json:"state,omitempty"`
	Report *report `json:"report,omitempty"`
	CutOff CutOff  `json:"cutOff,omitempty"`
}

// order starts a task. One that gets none does not run.
type order struct {
	Task  int `json:"task"`
	Tasks int `json:"tasks"`
	Bits  int `json:"bits,omitempty"`
	Round int `json:"round,omitempty"`
	// Began is when the run did, in Unix nanoseconds.
	Began int64     `json:"began"`
	Files []string  `json:"files,omitempty"`
	Work  []portion `json:"work,omitempty"`
	Sides [][]piece `json:"sides,omitempty"`
	// Splits has those of each source that the task reads, by node ID.
	Splits map[int][]piece `json:"splits,omitempty"`
	// Cuts has those before and after the range of a sort's task.
	Cuts []cut `json:"cuts,omitempty"`

	fileNumbers map[*exchange.File]int
}

type portion struct {
	Subpartition int       `json:"subpartition"`
	Buckets      [][]piece `json:"buckets"`
}

// cut is an [operator.Cut].
type cut struct {
	Run   int     `json:"run"`
	Row   []piece `json:"row"`
	Doubt []int64 `json:"doubt"`
}

// piece is rows Lo to Hi-1 of a chunk in one of an order's files.
type piece struct {
	File  int            `json:"f"`
	Chunk exchange.Entry `json:"c"`
	Lo    int            `json:"l,omitempty"`
	Hi    int            `json:"h"`
}

// report is all that a task leaves behind.
type report struct {
	Stage int `json:"stage"`
	Task  int `json:"task"`
	// Outputs has an entry for each of the stage's, and Returned is by node ID. It also has a sort's fences.
	Outputs  []exchange.PartitionIndex       `json:"outputs,omitempty"`
	Returned map[int]exchange.PartitionIndex `json:"returned,omitempty"`
	// Entries has, whole, the subpartitions of a solution set that the task touched.
	Entries exchange.PartitionIndex `json:"entries,omitzero"`
	Metrics []graph.MetricValue     `json:"metrics,omitempty"`
	Read    graph.TaskReport        `json:"read"`
	Join    *graph.JoinReport       `json:"join,omitempty"`
	Spilled int64                   `json:"spilled,omitempty"`
	Counts  []meter.Count           `json:"counts,omitempty"`
}

// name returns the pieces of some staged rows.
func (o *order) name(p *Plan, rows exchange.Bucket) (pieces []piece) {
	for _, part := range rows {
		file := part.Location().File
		number, known := o.fileNumbers[file]
		if !known {
			number, o.Files = len(o.Files), append(o.Files, filepath.Base(file.Name))
			o.fileNumbers[file] = number
		}
		pieces = append(pieces, piece{number, part.Entry(0, p.AllFormats), part.Lo, part.Hi})
	}
	return pieces
}

// inputs are the rows that an order names.
type inputs struct {
	work   []operator.Portion
	sides  []exchange.Bucket
	splits map[int]exchange.Bucket
	cuts   []operator.Cut
}

// open finds an order's rows. From an object store it first fetches them to a local file, in few reads.
func (o *order) open(p *Plan, dir *staging.Dir, staged, local *exchange.Store) (inputs, error) {
	files, all := make([]*exchange.File, len(o.Files)), make([]exchange.Bucket, len(o.Files))
	for i, name := range o.Files {
		files[i] = staged.OpenFile(filesystem.Join(dir.Path(), name))
	}
	bucket := func(pieces []piece) (rows exchange.Bucket) {
		for _, part := range pieces {
			rows = append(rows, exchange.Piece{Chunk: part.Chunk.Chunk(files[part.File], p.AllFormats), Lo: part.Lo, Hi: part.Hi})
			all[part.File] = append(all[part.File], rows[len(rows)-1])
		}
		return rows
	}
	in := inputs{splits: map[int]exchange.Bucket{}}
	for _, part := range o.Work {
		buckets := make([]exchange.Bucket, len(part.Buckets))
		for i, pieces := range part.Buckets {
			buckets[i] = bucket(pieces)
		}
		in.work = append(in.work, operator.Portion{Subpartition: part.Subpartition, Buckets: buckets})
	}
	for _, pieces := range o.Sides {
		in.sides = append(in.sides, bucket(pieces))
	}
	for _, c := range o.Cuts {
		in.cuts = append(in.cuts, operator.Cut{Run: c.Run, Row: bucket(c.Row), Doubt: c.Doubt})
	}
	for id, pieces := range o.Splits {
		in.splits[id] = bucket(pieces)
	}
	if _, near := staged.FS.(filesystem.Disk); near {
		return in, nil
	}
	for _, rows := range all {
		slices.SortFunc(rows, func(a, b exchange.Piece) int { return cmp.Compare(a.Location().Offset, b.Location().Offset) })
	}
	fetched := &exchange.Store{Context: local.Context, FS: local.FS, NewFile: local.NewFile}
	return in, fetched.Gather(slices.Concat(all...))
}
