package adaptive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/eventtime"
	"github.com/millrace/millrace/internal/storage/workdir"
	"github.com/millrace/millrace/runner/adaptive/internal/stream"
)

// CheckpointInterval sets the time between the checkpoints that a run with a
// [WorkDir] takes of a stream or a loop. The default is two seconds. A stream's
// results appear with the checkpoint that follows them, or with no work directory as often.
func CheckpointInterval(d time.Duration) Option { return func(c *config) { c.checkpointEvery = d } }

// DropState lets a stream resume without the saved state of steps that it no longer has, or has
// changed. Use the names that the refusal gives. State that still fits is never dropped.
func DropState(steps ...string) Option {
	return func(c *config) { c.drop = append(slices.Clip(c.drop), steps...) }
}

// runEventTime runs a graph that has event time. What is bounded of it becomes plain batch work.
func (a *Runner) runEventTime(ctx context.Context, g *graph.Graph) (*graph.Outcome, error) {
	if !g.Unbounded() {
		return eventtime.RunBounded(ctx, g, a.Run)
	}
	c, err := a.streamConfig()
	if err != nil {
		return nil, err
	}
	config := stream.Config{
		Parallelism: c.parallelism, BatchRows: c.BatchRows, Memory: c.memory, SpillDir: c.spillDir, Batch: a.boundedPart(ctx).Run,
		WorkDir: c.workDir, Interval: c.checkpointEvery, Resume: c.resume, Drop: c.drop, Arguments: c.jobArguments(),
	}
	defer c.limitMemory()()
	w := &streamWatch{config: c, g: g}
	if len(c.observers) > 0 {
		config.Watch = w.start
	}
	outcome, err := stream.Run(ctx, g, config)
	if err = graph.Unblame(ctx, err); outcome != nil {
		outcome.Report.MemoryBudget = c.memory
	}
	w.finish(outcome, err)
	return outcome, err
}

func (a *Runner) streamConfig() (config, error) {
	c, err := a.config.settle()
	switch {
	case err != nil:
	case c.checkpointEvery < 0:
		err = fmt.Errorf("the time between checkpoints is %v, and cannot be negative", c.checkpointEvery)
	case c.resultType != 0 && !c.resultType.IsPipelined():
		err = fmt.Errorf("an unbounded collection is never complete, so it cannot be %v", c.resultType)
	case c.attempts > 1:
		err = errors.New("the tasks of a stream cannot be tried again one by one: use a work directory, and resume")
	}
	return c, err
}

// boundedPart returns the runner of what comes before a stream, which every run does anew.
func (a *Runner) boundedPart(ctx context.Context) *Runner {
	c := a.config
	if _, _, err := workdir.LookUp(ctx, c.workDir); err == nil && c.workDir != "" {
		c.spillDir = c.workDir
	}
	c.workDir, c.resume = "", false
	return &Runner{c}
}

func (a *Runner) explainEventTime(g *graph.Graph) (*graph.Report, error) {
	l, err := eventtime.Lower(g, eventtime.Live(g))
	if err != nil {
		return nil, err
	}
	if !g.Unbounded() {
		return a.Explain(l.Graph)
	}
	if _, err := a.streamConfig(); err != nil {
		return nil, err
	}
	bounded, err := a.boundedPart(context.Background()).Explain(l.Graph)
	if err != nil {
		return nil, err
	}
	return eventtime.Explain(g, bounded), nil
}
