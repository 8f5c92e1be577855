package adaptive

import (
	"time"

	"github.com/millrace/millrace/core/graph"
)

// Observe has f called with each [Event] of every run. It can be given many times.
// The events of one run come one at a time and in order, though not all on one
// goroutine. The run waits for f, so f should be quick.
func Observe(f func(Event)) Option {
	return func(c *config) {
		if f != nil {
			c.observers = append(c.observers, f)
		}
	}
}

// EventKind says what happened, and so which fields of an [Event] are set. Later
// versions may add kinds, so ignore those that you do not know.
type EventKind string

const (
	// RunStarted comes first, with the plan as Report.
	RunStarted EventKind = "run started"
	// RunFinished comes last, also after a failure, with Report, Metrics, Duration and Err.
	RunFinished EventKind = "run finished"
	// StageStarted comes each time that a stage runs, with Report, Host and Division.
	StageStarted EventKind = "stage started"
	// StageProgressed comes for each running stage before each Sampled, with the
	// Rows and Bytes read so far, Done and Duration.
	StageProgressed EventKind = "stage progressed"
	// StageFinished follows each StageStarted, with Report, Rows, Bytes, Spilled, Duration and Err.
	StageFinished EventKind = "stage finished"
	// TaskFinished ends each try of a task, with Stage, Task, Rows, Bytes, Duration and Err.
	TaskFinished EventKind = "task finished"
	// Retrying says that Err is not the end: a Task is tried again, or with Task -1 a
	// whole Stage, or with Stage 0 too a whole Loop.
	Retrying EventKind = "retrying"
	// RoundFinished ends a Round of a Loop, with Duration, the Rows fed back, and
	// after the last round Ending.
	RoundFinished EventKind = "round finished"
	// Sampled comes about ten times a second and just before RunFinished, with Memory,
	// Held, Spilled, Metrics and Steps, and in a stream with Stream.
	Sampled EventKind = "sampled"
)

// Event is something that happened in a run. There is none for a row or a batch.
// Report and Metrics belong to the run: copy what you need after the call.
type Event struct {
	Kind EventKind
	// Run tells apart the runs of one process. Graph is what runs, and must not be changed.
	Run   int64
	Graph *graph.Graph
	// Elapsed is the time since the run started.
	Elapsed time.Duration

	// Stage is the ID of a stage, which is Report.Stages[Stage-1], and Step is the path
	// of its first step. Host is the stage whose tasks run it, if they are not its own.
	Stage, Host int
	Step        string
	Task        int
	// Loop counts from 1, and is 0 outside a loop. Round counts from 0.
	Loop, Round int
	Ending      graph.Ending

	// Rows and Bytes were read. The Bytes of a source are its own estimate, and are
	// given for its stage, not for its tasks.
	Rows, Bytes int64
	// Done estimates how much of its input a stage has read, from 0 to 1. It is 0 while unknown.
	Done     float64
	Duration time.Duration
	Err      error

	// Memory is the bytes that the Go runtime has from the system, and Held is those of
	// the run's exchanged rows and shared tables. Spilled is the bytes written to disk,
	// by the stage or by the run so far.
	Memory, Held, Spilled int64
	// Metrics has an entry for each of Graph.Metrics, and counts finished stages and rounds.
	Metrics []graph.MetricValue

	// Steps is what the report's steps have done so far, also in tasks that are running. It may be kept.
	Steps []graph.StepReport
	// Stream may be kept. What is bounded of a stream comes first, as a run of its own.
	Stream *graph.StreamStatus

	Report *graph.Report
	// Division is nil unless the stage's input was measured before it started.
	Division *Division
}

// Division tells how the bytes of a stage's input were divided among its tasks.
type Division struct {
	// Tasks has what each task was given. Rows that several tasks read count for each.
	Tasks []int64 `json:"tasks"`
	// Subpartitions has the size of each, if the input was hashed. Even has what each
	// task would have got without balancing: the same number of subpartitions.
	Subpartitions []int64 `json:"subpartitions,omitempty"`
	Even          []int64 `json:"even,omitempty"`
	// Hot is set if the largest subpartition is far larger than the median.
	Hot *HotSpot `json:"hot,omitempty"`
}

// HotSpot describes a stage's largest subpartition.
type HotSpot struct {
	Subpartition int `json:"subpartition"`
	// Tasks has the bytes of it that each task was given.
	Tasks []int64 `json:"tasks"`
	// Key is the commonest key in a sample of it, as fmt prints it and cut to 80 characters.
	// Share estimates the part of its input's rows that have it, and is 0 if no key stands out.
	Key   string  `json:"key"`
	Share float64 `json:"share"`
}
