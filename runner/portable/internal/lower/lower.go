// Package lower writes a job as a Beam pipeline.
//
// Each stage becomes a Flatten of all that is sent to it, a GroupByKey whose keys
// are its tasks, and one ParDo. Between two phases stands a turn of the same
// shape, which takes the reports of one and starts the tasks of the next.
package lower

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/millrace/millrace/runner/portable/internal/harness"
	"github.com/millrace/millrace/runner/portable/internal/jobapi"
	"github.com/millrace/millrace/runner/portable/internal/plan"
	"github.com/millrace/millrace/runner/portable/internal/work"
)

// Job is some phases of a run.
type Job struct {
	Number      int
	Config      work.Config
	Plan        *plan.Plan
	Phases      []*plan.Phase
	State       *work.State
	Environment *pipepb.Environment
	// Artifacts receives the files of other SDKs.
	Artifacts *jobapi.Artifacts
}

type lowering struct {
	Job
	*builder
}

// Pipeline lowers a job.
func Pipeline(ctx context.Context, job Job) (*pipepb.Pipeline, error) {
	l := &lowering{job, newBuilder(job.Environment)}
	state, err := json.Marshal(job.State)
	if err != nil {
		return nil, err
	}
	step := work.Step{Config: job.Config, Job: job.Number, Before: work.None, State: state}
	var notes []string
	repeats := map[*plan.Phase]int{}
	for i, phase := range append(slices.Clone(job.Phases), nil) {
		outputs, name := 0, "Finish"
		if step.After = work.None; phase != nil {
			step.After, outputs, name = phase.ID, 1+len(phase.Stages), fmt.Sprint("Start phase ", i+1)
		}
		scope := l.scope(nil, "millrace", name)
		op, input := harness.Turn, ""
		if i == 0 {
			op, input = harness.First, l.impulse(scope)
		} else {
			input = l.shuffle(scope, notes)
		}
		out, err := l.parDo(scope, "Turn", op, step, input, nil, slices.Repeat([]string{pairCoder}, outputs))
		if err != nil {
			return nil, fmt.Errorf("a part of the pipeline has too many stages: %w", err)
		}
		if phase == nil {
			break
		}
		var root *composite
		if repeats[phase]++; repeats[phase] > 1 {
			root = l.fresh(nil, fmt.Sprintf("%s, round +%d", phase.Loop.Name, repeats[phase]-1))
		}
		if notes, err = l.phase(ctx, root, phase, out[1:]); err != nil {
			return nil, err
		}
		notes = append(notes, out[0])
		step.Before, step.State = phase.ID, nil
	}
	return l.pipeline(), nil
}

// phase adds the stages of a phase, given their seeds, and returns their reports.
func (l *lowering) phase(ctx context.Context, root *composite, phase *plan.Phase, seeds []string) (reports []string, err error) {
	inputs := map[plan.Link][]string{}
	for i, s := range phase.Stages {
		head := s.Head()
		scope := l.fresh(l.scope(root, head.Scope...), name(s))
		step := work.Step{Config: l.Config, Stage: s.ID}
		main := append([]string{seeds[i]}, inputs[plan.Link{To: s}]...)
		if head.External != nil && !s.Relay {
			received, err := l.external(ctx, scope, head, step, inputs[plan.Link{To: s, Foreign: true}])
			if err != nil {
				return nil, head.Blame(err)
			}
			main = append(main, received...)
		}
		links := s.Links()
		out, err := l.parDo(scope, "Run", harness.Task, step, l.shuffle(scope, main), inputs[plan.Link{To: s, Shared: true}],
			slices.Repeat([]string{pairCoder}, 1+len(links)))
		if err != nil {
			return nil, head.Blame(err)
		}
		l.annotate(scope, "millrace:steps", strings.Join(l.Plan.Steps(s), "\n"))
		reports = append(reports, out[0])
		for i, link := range links {
			inputs[link] = append(inputs[link], out[1+i])
		}
	}
	return reports, nil
}

// name joins the names of a stage's first few steps.
func name(s *plan.Stage) string {
	const most = 8
	if s.Relay {
		return s.Head().Name + " (input)"
	}
	var names []string
	for _, n := range s.Nodes[:min(len(s.Nodes), most)] {
		names = append(names, n.Name)
	}
	if len(s.Nodes) > most {
		names = append(names, fmt.Sprint(len(s.Nodes)-most, " more"))
	}
	return strings.Join(names, "+")
}
