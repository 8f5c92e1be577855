package runner

import (
	"compress/gzip"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/io/csvio"
	"github.com/millrace/millrace/io/persistent"
	"github.com/millrace/millrace/io/replicating"
	"github.com/millrace/millrace/io/textio"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/sdktest"
	"github.com/millrace/millrace/transforms"
)

// runWith runs a pipeline with some flags, and returns all that it printed.
func runWith(ctx context.Context, t *testing.T, p *sdk.Pipeline, arguments ...string) (_ *sdk.Result, printed string, _ error) {
	t.Helper()
	fs := flag.NewFlagSet("", flag.ContinueOnError)
	flags := AddFlags(fs)
	require.NoError(t, fs.Parse(arguments))
	log, err := os.Create(filepath.Join(t.TempDir(), "printed"))
	require.NoError(t, err)
	defer func(out, errs *os.File) { os.Stdout, os.Stderr = out, errs }(os.Stdout, os.Stderr)
	os.Stdout, os.Stderr = log, log
	result, err := flags.Run(ctx, p)
	require.NoError(t, log.Close())
	return result, contents(t, log.Name()), err
}

func contents(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(data)
}

func TestPlanRunsNothing(t *testing.T) {
	defer func() { exit = os.Exit }()
	status, out := -1, filepath.Join(t.TempDir(), "out")
	exit = func(code int) { status = code }
	p := sdk.NewPipeline()
	textio.Write(textio.Read(p, "/nowhere/orders.txt"), out)
	_, printed, err := runWith(t.Context(), t, p, "-plan")
	require.NoError(t, err)
	assert.Zero(t, status)
	assert.Regexp(t, `^plan:\nstage 1: \["Read orders.txt \(flags_debug_test.go:\d+\)" "Write out \(`, printed)
	assert.NoDirExists(t, out)
}

func TestASampleLeavesNothingBehind(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("in", 0o777))
	for i := range 3 {
		require.NoError(t, os.WriteFile(fmt.Sprint("in/", i, ".csv"), []byte("n\n"+strings.Repeat(fmt.Sprintln(i), 2000)), 0o666))
	}
	type row struct{ N int }
	p := sdk.NewPipeline()
	rows := csvio.Read[row](p, "in", csvio.OnlyNew("bookmark"), csvio.SplitBytes(1000))
	csvio.Write(rows, "out")
	keyed := sdk.KeyBy(rows, func(r row) int { return r.N })
	persistent.KeepKeyed(keyed, "kept", "rows")
	small := sdk.AsKeys(replicating.Read(p, sdk.NewSliceSource([]int{0, 1, 2})))
	count := sdk.Collect(transforms.CountAll(sdk.Join(keyed, small).Keys()))
	counted := func(p *sdk.Pipeline, count sdk.Collected[int64], arguments ...string) (int64, string) {
		result, printed, err := runWith(t.Context(), t, p, arguments...)
		require.NoError(t, err)
		n, err := count.One(result)
		require.NoError(t, err)
		return n, printed
	}
	for _, arguments := range [][]string{{"-runner", "direct"}, {"-workdir", "work", "-resume"}} {
		n, printed := counted(p, count, append(arguments, "-sample", "2345")...)
		assert.EqualValues(t, 2345, n)
		assert.Regexp(t, `sample: Write out \(\S+\) wrote nothing; elements given: 2,345\n(  \{N:[01]\}\n){5}`, printed)
	}
	for _, name := range []string{"out", "kept", "work"} {
		assert.NoDirExists(t, name)
	}
	n, _ := counted(p, count)
	assert.EqualValues(t, 6000, n, "the bookmark has not moved")

	p = sdk.NewPipeline()
	count = sdk.Collect(transforms.Sum(transforms.CountPerKey(persistent.ReadKeyed[int, row](p, "kept", "rows")).Values()))
	n, _ = counted(p, count, "-sample", "2500", "-report", "run.html")
	assert.Regexp(t, `"title":"[^"]*, on a sample".*\[sample\]`, contents(t, "run.html"))
	assert.EqualValues(t, 2500, n)

	p = sdk.NewPipeline()
	sdk.Collect(sdktest.NewScript[int]().Read(p))
	_, _, err := runWith(t.Context(), t, p, "-sample", "1")
	assert.ErrorContains(t, err, "-sample: a stream has no first rows")
}

func TestCPUProfile(t *testing.T) {
	name, p := filepath.Join(t.TempDir(), "cpu.prof"), sdk.NewPipeline()
	sdk.Collect(sdk.Create(p, 1))
	for range 2 {
		_, _, err := runWith(t.Context(), t, p, "-cpuprofile", name)
		require.NoError(t, err)
		r, err := gzip.NewReader(strings.NewReader(contents(t, name)))
		require.NoError(t, err)
		profile, err := io.ReadAll(r)
		require.NoError(t, err)
		assert.Contains(t, string(profile), "nanoseconds")
	}
	require.NoError(t, os.WriteFile(name, []byte("my notes"), 0o666))
	_, _, err := runWith(t.Context(), t, p, "-cpuprofile", name)
	assert.ErrorContains(t, err, "holds something else")

	fs := flag.NewFlagSet("", flag.ContinueOnError)
	fs.String("cpuprofile", "", "the program's own")
	AddFlags(fs)
	assert.Equal(t, "the program's own", fs.Lookup("cpuprofile").Usage)
}

func TestTheElementStaysOutOfLogsAndReports(t *testing.T) {
	name, p := filepath.Join(t.TempDir(), "run.html"), sdk.NewPipeline()
	sdk.Collect(sdk.Map(sdk.Create(p, "card 4111"), func(string) int { panic("no") }))
	_, printed, err := runWith(t.Context(), t, p, "-report", name, "-explain")
	require.Error(t, err)
	assert.NotContains(t, printed+err.Error()+contents(t, name), "card 4111")
	assert.Contains(t, printed, "-show-element prints")

	_, printed, err = runWith(t.Context(), t, p, "-report", name, "-show-element")
	assert.NotContains(t, err.Error(), "card 4111")
	assert.Regexp(t, `millrace: Map \(\S+\) failed on the element "card 4111"`, printed)
	assert.Contains(t, contents(t, name), "card 4111")
}

func TestNoStaleReport(t *testing.T) {
	name := filepath.Join(t.TempDir(), "run.html")
	var during string
	good := sdk.NewPipeline()
	sdk.Collect(sdk.Map(sdk.Create(good, 1), func(int) int {
		data, _ := os.ReadFile(name) // there is none in the first run
		during = string(data)
		return 0
	}))
	for range 2 {
		_, _, err := runWith(t.Context(), t, good, "-report", name)
		require.NoError(t, err)
	}
	assert.Contains(t, during, `"state":"waiting"`, "a kill would leave this")

	broken := sdk.NewPipeline()
	sdk.Create(broken, map[string]any{})
	_, _, err := runWith(t.Context(), t, broken, "-report", name, "-explain")
	require.Error(t, err)
	assert.Regexp(t, `"state":"failed","error":".*cannot be encoded.*"started":"20`, contents(t, name))
	_, _, err = runWith(t.Context(), t, good, "-report", name, "-runner", "typo")
	require.Error(t, err)
	assert.Contains(t, contents(t, name), `"state":"failed","error":"unknown runner`)
}

func TestExplainMarksResumedSteps(t *testing.T) {
	p, arguments := sdk.NewPipeline(), []string{"-workdir", t.TempDir(), "-resume", "-explain"}
	fails := true
	sdk.Collect(sdk.Map(transforms.CountAll(sdk.Create(p, 1, 2)), func(n int64) int64 {
		if fails {
			panic("once")
		}
		return n
	}))
	_, _, err := runWith(t.Context(), t, p, arguments...)
	require.Error(t, err)
	fails = false
	_, printed, err := runWith(t.Context(), t, p, arguments...)
	require.NoError(t, err)
	assert.Regexp(t, `\n +resumed +Create \(`, printed)
}
