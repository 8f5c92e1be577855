//go:build unix

package runner

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testkit/browser"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/sdktest"
	"github.com/millrace/millrace/sdk/window"
	"github.com/millrace/millrace/transforms"
)

// faulty has a slow closure among fused steps, and a filter that drops everything.
func faulty(stream bool) *sdk.Pipeline {
	p, all := sdk.NewPipeline(), make([]int, 200)
	var numbers sdk.Collection[int]
	if stream {
		numbers = window.Into(sdktest.NewScript[int]().Add(time.Unix(0, 0), all...).Read(p), window.Fixed(time.Hour))
	} else {
		numbers = sdk.Create(p, all...)
	}
	numbers = sdk.Map(numbers, func(n int) int { return n + 1 })
	numbers = sdk.Map(numbers, lookUp)
	numbers = sdk.Map(numbers, func(n int) int { return n * 2 })
	numbers = numbers.Filter(func(n int) bool { return n > 0 })
	numbers = numbers.Filter(isOdd)
	sdk.CollectPairs(transforms.Count(numbers))
	return p
}

func lookUp(n int) int {
	time.Sleep(10 * time.Millisecond)
	return n
}

func isOdd(n int) bool { return n%2 == 1 }

// diagnose runs that pipeline as a batch and as a stream, and reads the first screen of each report.
func diagnose(t *testing.T, arguments ...string) {
	tab, name := browser.Start(t), filepath.Join(t.TempDir(), "run.html")
	for _, stream := range []bool{false, true} {
		_, printed, err := runWith(t.Context(), t, faulty(stream), append(arguments, "-report", name, "-explain")...)
		require.NoError(t, err)
		const at, dropped = ` \(browser_test.go:\d+\)`, " dropped every row: 200 went in and none came out"
		assert.Regexp(t, `slowest: Map lookUp`+at+`.*\nlook at: Filter isOdd`+at+dropped+`\nran in`, printed)
		tab.Open(name)
		assert.Regexp(t, `^Slowest step: Map lookUp`+at+`\n.*\nA step to look at\nFilter isOdd`+at+dropped, tab.FirstScreen())
		assert.Contains(t, tab.Text(), "succeeded")
	}
}

func TestTheFirstScreenDiagnoses(t *testing.T) { diagnose(t) }

func TestCtrlCIsNoFailure(t *testing.T) {
	tab, name, p := browser.Start(t), filepath.Join(t.TempDir(), "run.html"), sdk.NewPipeline()
	sdk.Collect(sdk.Do(sdk.Create(p, 1), func(ctx *sdk.Context, _ int, _ func(int)) error {
		assert.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGINT))
		<-ctx.Done()
		return ctx.Err()
	}))
	_, _, err := runWith(t.Context(), t, p, "-report", name)
	assert.ErrorIs(t, err, context.Canceled)
	assert.EqualError(t, err, "stopped: interrupt signal received")
	tab.Open(name)
	assert.Regexp(t, `^The run was stopped\n`, tab.FirstScreen())
	assert.NotRegexp(t, `failed|look at`, tab.Text())
}

func TestABuildErrorInChromium(t *testing.T) {
	tab, name, p := browser.Start(t), filepath.Join(t.TempDir(), "run.html"), sdk.NewPipeline()
	sdk.Create(p, map[string]any{})
	_, _, err := runWith(t.Context(), t, p, "-report", name)
	require.Error(t, err)
	tab.Open(name)
	assert.Regexp(t, `failedStarted20.*The run failed.*cannot be encoded`, tab.Text())
}
