package adaptive

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
	"github.com/millrace/millrace/internal/storage/persist"
	"github.com/millrace/millrace/io/filesystem"
)

// Runner is the adaptive runner. It can run any number of pipelines, also at
// once; each run has the whole budget.
type Runner struct {
	config config
}

// New returns an adaptive runner.
func New(options ...Option) *Runner {
	r := &Runner{config{thresholds: defaultThresholds}}
	for _, o := range options {
		o(&r.config)
	}
	return r
}

// Explain returns the plan of a graph, without running it.
func (a *Runner) Explain(g *graph.Graph) (*graph.Report, error) {
	if g.UsesEventTime() {
		return a.explainEventTime(g)
	}
	_, p, err := a.prepare(g)
	if err != nil {
		return nil, err
	}
	return p.Report(), nil
}

// prepare plans the graph, with a sink attached for each persistent edge.
func (a *Runner) prepare(g *graph.Graph) (config, *plan.Plan, error) {
	c, err := a.config.settle()
	if err != nil {
		return c, nil, err
	}
	// Stored subpartitions serve only a run that has as many.
	if c.Bits == defaultThresholds.Bits && c.workDir == "" && !slices.ContainsFunc(g.Nodes, func(n *graph.Node) bool { return n.Buckets > 0 }) {
		c.Bits = min(max(c.Bits, bits.Len(uint(c.concurrency(0, min(c.parallelism, runtime.GOMAXPROCS(0)))-1))+4), stage.MaxBits)
	}
	var refused []error
	for _, n := range g.Nodes {
		if n.Kind == graph.KindExternal {
			refused = append(refused, n.Blame(errors.New("a cross-language transform needs the portable runner")))
		}
	}
	if err := errors.Join(refused...); err != nil {
		return c, nil, err
	}
	options := plan.Options{ResultType: c.resultType, Checkpoints: c.workDir != "", Subpartitions: 1 << c.Bits}
	p, extended := plan.New(g, options), *g
	extended.Nodes = slices.Clip(g.Nodes)
	kept := map[graph.Port]bool{}
	for _, r := range p.Results {
		if !slices.ContainsFunc(r.Readers, func(e *plan.Edge) bool { return e.Type.IsPersistent() }) || kept[r.From] {
			continue
		}
		from := g.Nodes[r.From.Node]
		if kept[r.From] = true; c.workDir == "" {
			return c, nil, from.Blame(errors.New("a BLOCKING_PERSISTENT edge needs a work directory to be kept in"))
		}
		name := from.Path()
		if r.From.Output > 0 {
			name += fmt.Sprint(".", r.From.Output)
		}
		sink := persist.NewSink(filesystem.Join(c.workDir, "persistent"), persist.NameFor(name), g.Output(r.From).Schema)
		extended.Nodes = append(extended.Nodes, &graph.Node{
			ID: len(extended.Nodes), Kind: graph.KindSink, Name: name + " (kept)", Site: from.Site,
			Inputs: []graph.Input{{From: r.From}}, Exec: graph.Exec{Sink: sink},
		})
	}
	if options.Attached = len(kept); options.Attached > 0 {
		p = plan.New(&extended, options)
	}
	return c, p, nil
}

// Run implements sdk.Runner.
func (a *Runner) Run(ctx context.Context, g *graph.Graph) (_ *graph.Outcome, err error) {
	if g.UsesEventTime() {
		return a.runEventTime(ctx, g)
	}
	c, p, err := a.prepare(g)
	if err != nil {
		return nil, err
	}
	r := newRun(ctx, c, p)
	r.startWatch()
	defer func() { r.watch.finish(err) }()
	if r.session, err = graph.Begin(ctx, r.g, 4*c.parallelism); err != nil {
		return nil, err
	}
	defer c.limitMemory()()
	succeeded := false
	defer func() {
		r.close(!succeeded && r.checkpoints != nil && r.checkpoints.any)
		err = errors.Join(err, r.session.Abort(ctx))
	}()
	outcome := graph.NewOutcome(r.g)
	outcome.Report = r.report
	if err = r.open(ctx); err == nil {
		err = r.runNarrowSources(ctx)
	}
	if err == nil {
		err = r.g.Isolate(func() error { return r.runAll(ctx, p.Units) })
	}
	if err == nil {
		err = r.commit(ctx, outcome)
	}
	succeeded, r.report.Duration, r.report.Steps = err == nil, time.Since(r.start), p.StepReports(r.board.Read(), err == nil)
	return outcome, graph.Unblame(ctx, err)
}
