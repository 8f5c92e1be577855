package graph

import (
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/value/bytesize"
)

// Report explains a plan and, after a run, what was decided and why. It prints
// as text and marshals to JSON.
type Report struct {
	Stages []StageReport `json:"stages"`
	// Steps has an entry for each step of those stages, in their order.
	Steps []StepReport `json:"steps,omitempty"`
	// Duration is 0 for a plan that has not run.
	Duration time.Duration `json:"duration,omitempty"`
	// MemoryBudget is in bytes.
	MemoryBudget int64 `json:"memoryBudget,omitempty"`
}

// StageReport describes a chain of steps that run fused in each of its tasks.
type StageReport struct {
	ID int `json:"id"`
	// Steps are paths, as are the ends of edges.
	Steps []string `json:"steps"`
	// Loop is the number of the loop in whose every round the stage runs.
	Loop int `json:"loop,omitempty"`
	// Parallelism is 0 if it is decided during the run.
	Parallelism int          `json:"parallelism,omitempty"`
	Edges       []EdgeReport `json:"edges,omitempty"`

	// Runs counts how often the stage ran. Tasks, Join and Decisions tell of the last time.
	Runs  int          `json:"runs,omitempty"`
	Tasks []TaskReport `json:"tasks,omitempty"`
	Join  *JoinReport  `json:"join,omitempty"`
	// Decisions are sentences for people; their wording may change.
	Decisions []string `json:"decisions,omitempty"`
	// Resumed is set if an earlier run's results stood in for the stage.
	Resumed      bool  `json:"resumed,omitempty"`
	Retries      int   `json:"retries,omitempty"`
	SpilledBytes int64 `json:"spilledBytes,omitempty"`
}

// EdgeReport describes an edge into a stage, or a consecutive hash inside it.
type EdgeReport struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Side marks a side input, and Feedback a loop's back edge.
	Side     bool `json:"side,omitempty"`
	Feedback bool `json:"feedback,omitempty"`
	// Declared is the partitioner in the graph, and Partitioner the one in use.
	Declared    partitioning.Partitioner `json:"declared"`
	Partitioner partitioning.Partitioner `json:"partitioner"`
	// ResultType is 0 inside a chain.
	ResultType partitioning.ResultType `json:"resultType,omitempty"`
	Note       string                  `json:"note,omitempty"`

	// Rows and Bytes were exchanged, and SavedBytes did not have to be.
	Rows       int64 `json:"rows,omitempty"`
	Bytes      int64 `json:"bytes,omitempty"`
	SavedBytes int64 `json:"savedBytes,omitempty"`
	// LostRows were taken by failed consumers of a PIPELINED_APPROXIMATE edge.
	LostRows int64 `json:"lostRows,omitempty"`
}

// TaskReport tells what one task read, and when it ran from the start of the run.
type TaskReport struct {
	Rows     int64         `json:"rows"`
	Bytes    int64         `json:"bytes"`
	Start    time.Duration `json:"start"`
	Duration time.Duration `json:"duration"`
	Skipped  Skipped       `json:"skipped,omitzero"`
}

// Skipped tells how much of its input a source passed over, as unable to meet
// its conditions. The pages are those of the row groups that were not skipped.
type Skipped struct {
	RowGroups Share `json:"rowGroups,omitzero"`
	Pages     Share `json:"pages,omitzero"`
	Rows      Share `json:"rows,omitzero"`
}

// Share is a part of a whole.
type Share struct {
	Count int64 `json:"count"`
	Of    int64 `json:"of"`
}

// Add adds another's counts to s.
func (s *Skipped) Add(more Skipped) {
	add := func(a, b Share) Share { return Share{a.Count + b.Count, a.Of + b.Of} }
	*s = Skipped{add(s.RowGroups, more.RowGroups), add(s.Pages, more.Pages), add(s.Rows, more.Rows)}
}

func (s Skipped) String() string {
	var parts []string
	for i, share := range []Share{s.RowGroups, s.Pages, s.Rows} {
		if share.Of > 0 {
			parts = append(parts, fmt.Sprintf("%d of %d %s", share.Count, share.Of, []string{"row groups", "pages", "rows"}[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// JoinReport tells how a join ran.
type JoinReport struct {
	// Method is "broadcast", "partitioned" or "replicated".
	Method string `json:"method"`
	// Build is the side held in a hash table: "left", "right", or "smaller"
	// when each subpartition chooses.
	Build string `json:"build"`
	// Split counts the subpartitions of the left and the right side that were
	// cut over several tasks.
	Split [2]int `json:"split"`
}

func (r *Report) String() string {
	var b strings.Builder
	for _, s := range r.Stages {
		s.write(&b, r)
	}
	if r.Duration > 0 {
		r.writeSteps(&b)
		fmt.Fprintf(&b, "ran in %v with a budget of %s\n", r.Duration.Round(time.Microsecond), bytesize.Format(r.MemoryBudget))
	}
	return b.String()
}

func (s *StageReport) write(b *strings.Builder, r *Report) {
	fmt.Fprintf(b, "stage %d", s.ID)
	if s.Loop > 0 {
		fmt.Fprintf(b, ", each round of loop %d", s.Loop)
	}
	if s.Parallelism > 0 {
		fmt.Fprintf(b, ", parallelism %d", s.Parallelism)
	}
	fmt.Fprintf(b, ": %q\n", r.Labels(s.Steps...))
	for _, e := range s.Edges {
		ends := r.Labels(e.From, e.To)
		e.From, e.To = ends[0], ends[1]
		fmt.Fprintf(b, "  %s\n", e)
	}
	if s.Resumed {
		b.WriteString("  resumed from an earlier run\n")
	}
	for _, d := range s.Decisions {
		fmt.Fprintf(b, "  %s\n", d)
	}
	if s.Runs > 1 {
		fmt.Fprintf(b, "  ran %d times; the last:\n", s.Runs)
	}
	var skipped Skipped
	for i, t := range s.Tasks {
		skipped.Add(t.Skipped)
		fmt.Fprintf(b, "  task %d: %d rows, %s, %v\n", i, t.Rows, bytesize.Format(t.Bytes), t.Duration.Round(time.Microsecond))
	}
	if skipped != (Skipped{}) {
		fmt.Fprintf(b, "  skipped %v\n", skipped)
	}
	if s.SpilledBytes > 0 {
		fmt.Fprintf(b, "  spilled %s\n", bytesize.Format(s.SpilledBytes))
	}
	if s.Retries > 0 {
		fmt.Fprintf(b, "  retried %d times\n", s.Retries)
	}
}

func (e EdgeReport) String() string {
	role := ""
	switch {
	case e.Side:
		role = "side input "
	case e.Feedback:
		role = "feedback "
	}
	text := fmt.Sprintf("%s%q -> %q: %v", role, e.From, e.To, e.Declared)
	if e.Partitioner != e.Declared {
		text += fmt.Sprintf(" => %v", e.Partitioner)
	}
	if e.ResultType != 0 {
		text += fmt.Sprintf(", %v", e.ResultType)
	}
	if e.Note != "" {
		text += " (" + e.Note + ")"
	}
	if e.Rows > 0 {
		text += fmt.Sprintf("; exchanged %d rows, %s", e.Rows, bytesize.Format(e.Bytes))
	}
	if e.SavedBytes > 0 {
		text += "; saved " + bytesize.Format(e.SavedBytes)
	}
	if e.LostRows > 0 {
		text += fmt.Sprintf("; LOST %d rows", e.LostRows)
	}
	return text
}
