package runnertest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/sdktest"
)

// patience is how long a run may take to stop. The cases that measure it have
// work for many minutes, so it can be lenient to a busy machine.
const patience = 10 * time.Second

// job is a built case: a pipeline, and what must hold after it ran.
type job struct {
	p      *sdk.Pipeline
	dir    folder
	inputs map[string]func() string
	checks []func(testing.TB, *sdk.Result)

	// failure, if set, is how the run must fail.
	failure *failure
}

type failure struct {
	// step and text must be in the message.
	step, text string
	// cause, if set, must be found by errors.Is, and the step by errors.As.
	cause error
	// prompt says that the run must end soon after a step notes "trigger", at
	// which it is cancelled if cancel is set.
	prompt, cancel bool
}

func (j *job) run(t testing.TB, runner sdk.Runner) {
	for name, contents := range j.inputs {
		path := j.dir.path(name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(contents()), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	var result *sdk.Result
	var err error
	if j.failure != nil && j.failure.prompt {
		result, err = j.runWatched(t, runner)
	} else {
		result, err = j.p.Run(t.Context(), runner)
	}
	if j.failure != nil {
		j.failure.check(t, err)
	} else if err != nil {
		t.Fatalf("the run failed: %v", err)
	}
	for _, check := range j.checks {
		check(t, result)
	}
}

// runWatched runs the pipeline, and limits the time from its trigger to its end.
func (j *job) runWatched(t testing.TB, runner sdk.Runner) (result *sdk.Result, err error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = j.p.Run(ctx, runner)
	}()
	for j.dir.count("trigger") == 0 {
		select {
		case <-done:
			return result, err
		case <-time.After(2 * time.Millisecond):
		}
	}
	if j.failure.cancel {
		cancel()
	}
	select {
	case <-done:
	case <-time.After(patience):
		t.Errorf("the run went on for more than %v after it should have stopped", patience)
		cancel()
		<-done
	}
	return result, err
}

func (f *failure) check(t testing.TB, err error) {
	if err == nil {
		t.Fatal("the run succeeded, and must fail")
	}
	for _, want := range []string{f.step, f.text} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("the error does not say %q: %v", want, err)
		}
	}
	if f.cause == nil {
		return
	}
	if !errors.Is(err, f.cause) {
		t.Errorf("errors.Is does not find %q in: %v", f.cause, err)
	}
	if named, ok := errors.AsType[*graph.StepError](err); f.step != "" && (!ok || named.Step != f.step) {
		t.Errorf("errors.As finds no StepError of step %q in: %v", f.step, err)
	}
}

// input declares a file, to be written before the run, and returns its path.
func (j *job) input(name string, contents func() string) string {
	if j.inputs == nil {
		j.inputs = map[string]func() string{}
	}
	j.inputs[name] = contents
	return j.dir.path(name)
}

// verify checks what get finds after the run.
func verify[T any](j *job, label string, get func(*sdk.Result) ([]T, error), want []T, options ...sdktest.Option) {
	j.checks = append(j.checks, func(t testing.TB, r *sdk.Result) {
		if got, err := get(r); err != nil {
			t.Errorf("%s: %v", label, err)
		} else if diff := sdktest.Diff(got, want, options...); diff != "" {
			t.Errorf("%s: %s", label, diff)
		}
	})
}

func verifyOne[T any](j *job, label string, get func(*sdk.Result) T, want T) {
	verify(j, label, func(r *sdk.Result) ([]T, error) { return []T{get(r)}, nil }, []T{want})
}

// expect checks a collection's elements.
func expect[T any](j *job, label string, c sdk.Collection[T], want []T, options ...sdktest.Option) {
	verify(j, label, sdk.Collect(c).Slice, want, options...)
}

func expectPairs[K, V any](j *job, label string, k sdk.Keyed[K, V], want []sdk.KV[K, V], options ...sdktest.Option) {
	expect(j, label, sdk.Pairs(k), want, options...)
}

func expectMap[K comparable, V any](j *job, label string, k sdk.Keyed[K, V], want map[K]V, options ...sdktest.Option) {
	var pairs []sdk.KV[K, V]
	for key, value := range want {
		pairs = append(pairs, kv(key, value))
	}
	expectPairs(j, label, k, pairs, options...)
}

// expectNotes checks how often a word was noted.
func (j *job) expectNotes(word string, want int) {
	verifyOne(j, "notes of "+word, func(*sdk.Result) int { return j.dir.count(word) }, want)
}

// expectBalanced checks that one word was noted, and another just as often.
func (j *job) expectBalanced(opened, closed string) {
	j.checks = append(j.checks, func(t testing.TB, _ *sdk.Result) {
		if a, b := j.dir.count(opened), j.dir.count(closed); a == 0 || a != b {
			t.Errorf("%q happened %d times and %q %d times: want the same number, above 0", opened, a, closed, b)
		}
	})
}

// folder is a case's directory. Steps leave notes in it, an empty file each.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f folder) note(word string) error {
	file, err := os.CreateTemp(string(f), "note."+word+".*")
	if err != nil {
		return err
	}
	return file.Close()
}

// names lists the entries that start with a prefix, in order.
func (f folder) names(prefix string) []string {
	entries, _ := os.ReadDir(string(f)) // a directory that is not there has none
	var names []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) {
			names = append(names, e.Name())
		}
	}
	return names
}

func (f folder) count(word string) int { return len(f.names("note." + word + ".")) }

// lines returns the lines of the files that start with a prefix, in order.
func (f folder) lines(prefix string) ([]string, error) {
	var lines []string
	for _, name := range f.names(prefix) {
		data, err := os.ReadFile(f.path(name))
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(data)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines, nil
}
