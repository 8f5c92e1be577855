package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/runner/portable/internal/staging"
)

// Turns rewrite the progress file, and each task a file of its own. No result depends on them.
const (
	progressFile = "progress.json"
	beatPrefix   = "task-"
	beatEvery    = 2 * time.Second
)

// Progress is how far a run has come.
type Progress struct {
	// Wave is due next, in that round.
	Wave  int `json:"wave"`
	Round int `json:"round"`

	Metrics []graph.MetricValue `json:"metrics"`
	Loops   []graph.LoopOutcome `json:"loops"`
	Report  *graph.Report       `json:"report"`
	// Totals has an entry for each stage.
	Totals []Total `json:"totals"`
	// Counts has what the steps did in those runs.
	Counts meter.Totals `json:"counts,omitempty"`
}

// Total sums the finished runs of a stage.
type Total struct {
	Runs     int           `json:"runs"`
	Rows     int64         `json:"rows"`
	Bytes    int64         `json:"bytes"`
	Duration time.Duration `json:"duration"`
}

// NoProgress returns that of a run which has yet to start.
func NoProgress(p *Plan) Progress {
	return Progress{
		Metrics: make([]graph.MetricValue, len(p.Graph.Metrics)), Loops: make([]graph.LoopOutcome, len(p.Graph.Loops)),
		Report: p.Report(), Totals: make([]Total, len(p.Stages)),
	}
}

// Runs counts the finished runs of all stages.
func (p Progress) Runs() (n int) {
	for _, total := range p.Totals {
		n += total.Runs
	}
	return n
}

// Beat is how far a task has come.
type Beat struct {
	Stage    int           `json:"stage"`
	Round    int           `json:"round,omitempty"`
	Rows     int64         `json:"rows"`
	Finished bool          `json:"finished,omitempty"`
	Counts   []meter.Count `json:"counts,omitempty"`
}

func tell(ctx context.Context, dir *staging.Dir, file string, news any) {
	if data, err := json.Marshal(news); err == nil && ctx.Err() == nil {
		_ = dir.Put(ctx, file, data)
	}
}

// beat tells of the task whenever it has read more, until stop is called with its report, or with nil.
func (t *task) beat() (stop func(*report)) {
	ctx, file := t.info.Context, fmt.Sprint(beatPrefix, t.stage.ID, "-", t.Task)
	b, done := Beat{Stage: t.stage.ID, Round: t.Round, Rows: -1}, make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for tick := time.Tick(beatEvery); ; {
			select {
			case <-done:
				return
			case <-tick:
			}
			if rows := t.meters[t.Task].Rows.Load(); rows != b.Rows {
				b.Rows, b.Counts = rows, slices.DeleteFunc(t.board.Read(), func(c meter.Count) bool { return c.Time == 0 })
				tell(ctx, t.dir, file, b)
			}
		}
	})
	return func(r *report) {
		close(done)
		if beating.Wait(); r != nil {
			b.Rows, b.Finished, b.Counts = r.Read.Rows, true, r.Counts
			tell(ctx, t.dir, file, b)
		}
	}
}

// Follower reads what workers tell.
type Follower struct {
	dir    *staging.Dir
	stamps map[string]string
	// Beats has the latest of each task, of any round.
	Beats map[string]Beat
}

// NewFollower returns one that has seen nothing.
func NewFollower(dir *staging.Dir) *Follower {
	return &Follower{dir: dir, stamps: map[string]string{}, Beats: map[string]Beat{}}
}

// News is what has changed since a follower's last look.
type News struct {
	// Moved says that a wave or a task has come further.
	Moved    bool
	Progress *Progress
	Failures []error
}

// maxFailures is how many are read at a time.
const maxFailures = 32

// Look reads the files that have changed. What it cannot read, it leaves for the next look.
func (f *Follower) Look(ctx context.Context) News { return f.look(ctx, "") }

func (f *Follower) look(ctx context.Context, prefix string) (news News) {
	infos, _ := f.dir.List(ctx)
	for _, info := range infos {
		read := func(v any) bool {
			data, err := f.dir.Get(ctx, info.Name)
			if err != nil || json.Unmarshal(data, v) != nil {
				return false
			}
			f.stamps[info.Name] = info.Stamp
			return true
		}
		var progress Progress
		var beat Beat
		var failed failure
		switch stamp, seen := f.stamps[info.Name]; {
		case !strings.HasPrefix(info.Name, prefix), seen && stamp == info.Stamp:
		case info.Name == progressFile && read(&progress):
			news.Moved, news.Progress = true, &progress
		case strings.HasPrefix(info.Name, beatPrefix) && read(&beat):
			news.Moved, f.Beats[info.Name] = true, beat
		case strings.HasPrefix(info.Name, failurePrefix) && len(news.Failures) < maxFailures && read(&failed):
			news.Failures = append(news.Failures, failed.error())
		}
	}
	return news
}
