package runnertest

import (
	"context"
	"errors"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

type runnerFunc func(context.Context, *graph.Graph) (*graph.Outcome, error)

func (f runnerFunc) Run(ctx context.Context, g *graph.Graph) (*graph.Outcome, error) {
	return f(ctx, g)
}

// The runner here drops the graph that it is given and builds its own, as a
// worker in another process would.
func TestCasesCanBeRebuilt(t *testing.T) {
	Run(t, func(t *testing.T) sdk.Runner {
		return runnerFunc(func(ctx context.Context, g *graph.Graph) (*graph.Outcome, error) {
			p, err := Build(Current(t))
			require.NoError(t, err)
			rebuilt, err := p.Graph()
			require.NoError(t, err)
			assert.Equal(t, g.Fingerprint(), rebuilt.Fingerprint())
			return direct.New().Run(ctx, rebuilt)
		})
	}, ExcludeNeeding(Timing, "these are run on a goroutine where require cannot end the test"))
}

func TestBuildingTouchesNoFile(t *testing.T) {
	dir, names := t.TempDir(), map[string]bool{}
	for _, c := range Cases() {
		_, err := Build(c.Name, dir)
		require.NoError(t, err)
		assert.False(t, names[c.Name], c.Name)
		names[c.Name] = true
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
	_, err = Build("Nonesuch", dir)
	assert.ErrorContains(t, err, `no conformance case "Nonesuch"`)
}

func TestExclusions(t *testing.T) {
	_, err := settle([]Option{Exclude("Nonesuch", "why not")})
	assert.ErrorContains(t, err, `"Nonesuch"`)
	_, err = settle([]Option{Exclude("Sort", "")})
	assert.ErrorContains(t, err, "without a reason")

	var options []Option
	for _, c := range Cases() {
		if c.Needs == 0 && c.Name != "Closures" {
			options = append(options, Exclude(c.Name, "not under test"))
		}
	}
	var ran []string
	Run(t, func(t *testing.T) sdk.Runner {
		name, _ := Current(t)
		ran = append(ran, name)
		return direct.New()
	}, append(options, ExcludeNeeding(Causes|Timing|Scripts, "not under test"))...)
	assert.Equal(t, []string{"Closures"}, ran)
}

type spy struct {
	testing.TB
	failed bool
}

func (s *spy) Errorf(string, ...any) { s.failed = true }
func (s *spy) Fatalf(string, ...any) { s.Fatal() }
func (s *spy) Fatal(...any)          { s.failed = true; runtime.Goexit() }

// Every case must catch a runner that repeats a batch and loses the cause of an error.
func TestCasesCatchAFaultyRunner(t *testing.T) {
	faulty := runnerFunc(func(ctx context.Context, g *graph.Graph) (*graph.Outcome, error) {
		outcome, err := direct.New().Run(ctx, g)
		if err != nil {
			return nil, errors.New("something went wrong")
		}
		for id, records := range outcome.Collected {
			outcome.Collected[id] = append(records, records[0])
		}
		return outcome, nil
	})
	for _, d := range definitions() {
		s, done := &spy{TB: t}, make(chan struct{})
		go func() { defer close(done); d.job(t.TempDir()).run(s, faulty) }()
		<-done
		assert.True(t, s.failed, d.Name)
	}
}
