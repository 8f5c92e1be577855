//go:build !millrace_collide

package adaptive_test

import (
	"testing"

	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/runner/runnertest"
	"github.com/millrace/millrace/sdk"
)

func TestConformance(t *testing.T) {
	for name, options := range map[string]func(*testing.T) []adaptive.Option{
		"default":    func(*testing.T) []adaptive.Option { return nil },
		"one worker": func(*testing.T) []adaptive.Option { return []adaptive.Option{adaptive.Parallelism(1)} },
		"spilling": func(t *testing.T) []adaptive.Option {
			return []adaptive.Option{adaptive.Tight(1, 4000), adaptive.Parallelism(5), adaptive.SpillDir(t.TempDir())}
		},
		"pipelined": func(*testing.T) []adaptive.Option {
			return []adaptive.Option{adaptive.ResultType(partitioning.PipelinedBounded), adaptive.Parallelism(3)}
		},
		"checkpoints": func(t *testing.T) []adaptive.Option {
			return []adaptive.Option{adaptive.WorkDir(t.TempDir()), adaptive.CheckpointEvery(0)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			runnertest.Run(t, func(t *testing.T) sdk.Runner { return adaptive.New(options(t)...) })
		})
	}
}
