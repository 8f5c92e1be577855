package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/millrace/millrace/internal/value/show"
)

// StepReport tells what one step did, fused or not, over all its tasks and rounds.
type StepReport struct {
	// Path and Label are those of its [Node].
	Path  string `json:"path"`
	Label string `json:"label"`
	Kind  Kind   `json:"kind"`
	Stage int    `json:"stage"`
	// In counts the rows of all its inputs but side inputs, and Out those of all its outputs.
	In  int64 `json:"in"`
	Out int64 `json:"out"`
	// Time is how long tasks were in the step, leaving out their waits for other steps. CPU is the
	// part of that in which they were computing. It is estimated from the process's CPU time.
	Time time.Duration `json:"time"`
	CPU  time.Duration `json:"cpu"`
	// Warning says what looks wrong, such as that the step dropped every row. Its wording may change.
	Warning string `json:"warning,omitempty"`
}

// Labels returns those of the steps with some paths. A path that is in no stage stays as it is.
func (r *Report) Labels(paths ...string) []string {
	labels := slices.Clone(paths)
	for i, path := range paths {
		if at := slices.IndexFunc(r.Steps, func(s StepReport) bool { return s.Path == path }); at >= 0 {
			labels[i] = r.Steps[at].Label
		}
	}
	return labels
}

// writeSteps writes a table of the steps, and then what stands out.
func (r *Report) writeSteps(b *strings.Builder) {
	steps, total := r.Steps, time.Duration(0)
	for _, s := range steps {
		total += s.Time
	}
	if total == 0 {
		return
	}
	ms := func(d time.Duration) string { return fmt.Sprintf("%.1fms", d.Seconds()*1000) }
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprint(table, "rows in\trows out\ttime\tCPU\t  step\n")
	for _, s := range steps {
		if s.Stage >= 1 && s.Stage <= len(r.Stages) && r.Stages[s.Stage-1].Resumed {
			_, _ = fmt.Fprintf(table, "\t\t\tresumed\t  %s\n", show.Safe(s.Label))
			continue
		}
		in, out := show.Count(s.In), show.Count(s.Out)
		if kinds[s.Kind].inputs == none {
			in = "-"
		} else if kinds[s.Kind].outputs == none {
			out = "-"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t  %s\n", in, out, ms(s.Time), ms(s.CPU), show.Safe(s.Label))
	}
	_ = table.Flush() // a builder takes everything
	slowest := slices.MaxFunc(steps, func(a, b StepReport) int { return cmp.Compare(a.Time, b.Time) })
	fmt.Fprintf(b, "slowest: %s, with %.0f%% of the time\n", show.Safe(slowest.Label), 100*float64(slowest.Time)/float64(total))
	for _, s := range steps {
		if s.Warning != "" {
			fmt.Fprintf(b, "look at: %s %s\n", show.Safe(s.Label), s.Warning)
		}
	}
}
