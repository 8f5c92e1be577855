package runner

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/value/bytesize"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

// Flags holds the values of the common flags.
type Flags struct {
	set         *flag.FlagSet
	runner      string
	endpoint    string
	parallelism int
	memory      int64
	workDir     string
	resume      bool
	drain       bool
	interval    time.Duration
	drop        []string
	attempts    int
	resultType  partitioning.ResultType
	debugging   debugging
	observing   observing

	newPortable func() (sdk.Runner, error)
	// detaches reports whether a flag about a detached run was given.
	detaches func() bool
	// inWorker is set in a cluster's worker, which has the submitter's flags, but not its files or its terminal.
	inWorker bool
}

// addPortableFlags is set by the file that the tag beam adds. It declares the
// portable runner's own flags, and returns what makes that runner.
var addPortableFlags func(fs *flag.FlagSet, f *Flags) func() (sdk.Runner, error)

// AddFlags declares the common flags in a flag set.
func AddFlags(fs *flag.FlagSet) *Flags {
	f := &Flags{set: fs}
	fs.StringVar(&f.runner, "runner", "adaptive", "where to run: adaptive, direct or portable")
	fs.StringVar(&f.endpoint, "endpoint", "", "the Beam job server of the portable runner (default: an embedded Prism)")
	fs.IntVar(&f.parallelism, "parallelism", 0, "the most tasks that run at once (default: the number of cores)")
	fs.Func("memory", "the memory budget, a `size` such as 256MiB (default: half of what is available)", func(text string) (err error) {
		if f.memory, err = bytesize.Parse(text); err == nil && f.memory == 0 {
			err = errors.New("a budget of nothing is too small to run")
		}
		return err
	})
	fs.StringVar(&f.workDir, "workdir", "", "a `directory` for spilled data, and for checkpoints to resume from")
	fs.BoolVar(&f.resume, "resume", false, "skip the stages that an earlier run finished in -workdir, or on a cluster in -staging")
	fs.BoolVar(&f.drain, "drain", false, "make an interrupt fire a stream's open windows and end it for good, even with -workdir")
	fs.DurationVar(&f.interval, "checkpoint-interval", 2*time.Second, "the `time` between a stream's checkpoints, with which its results appear")
	fs.Func("drop-state", "resume a stream without the saved state of this `step`, if that no longer fits; may be repeated", func(step string) error {
		f.drop = append(f.drop, step)
		return nil
	})
	fs.IntVar(&f.attempts, "attempts", 1, "how often a failing task is tried")
	fs.TextVar(&f.resultType, "result-type", f.resultType, "the result partition `type` of every edge, such as PIPELINED_BOUNDED")
	f.debugging.addFlags(fs)
	f.observing.addFlags(fs)
	if addPortableFlags != nil {
		f.newPortable = addPortableFlags(fs, f)
	}
	return f
}

// Runner returns the runner that the parsed flags choose. The options apply, after
// the flags, if that is the adaptive runner. It fails if a flag was not parsed,
// because it follows an argument that is no flag.
func (f *Flags) Runner(options ...adaptive.Option) (sdk.Runner, error) {
	r, err := f.choose(options)
	d := f.debugging
	if f.inWorker {
		d = debugging{sample: d.sample}
	}
	if err != nil || !d.explain && !d.plan && d.sample == 0 && d.profile == "" {
		return r, err
	}
	return debugged{r, d}, nil
}

func (f *Flags) choose(options []adaptive.Option) (sdk.Runner, error) {
	f.observing.showElement, f.observing.sampled = f.debugging.showElement, f.debugging.sample > 0
	if f.debugging.sample > 0 { // a sample leaves nothing behind
		if f.workDir, f.resume, options = "", false, append(slices.Clip(options), adaptive.WorkDir("")); f.resultType.IsPersistent() {
			f.resultType = 0
		}
	}
	if err := checkArguments(f.set, os.Args); err != nil {
		return nil, err
	}
	switch {
	case f.resume && f.runner == "direct":
		return nil, errors.New("-resume needs -runner adaptive or portable")
	case (f.observing.report != "" || f.observing.ui != "" || f.observing.metrics != "") && f.runner == "direct":
		return nil, errors.New("-prometheus, -report and -ui need -runner adaptive or portable")
	case f.detaches != nil && f.detaches() && f.runner != "portable":
		return nil, errors.New("-detach, -attach, -job-status and -job-cancel need -runner portable")
	case f.endpoint != "" && f.runner != "portable":
		return nil, errors.New("-endpoint needs -runner portable")
	}
	switch f.runner {
	case "adaptive":
		all := []adaptive.Option{
			adaptive.Parallelism(f.parallelism), adaptive.Memory(f.memory), adaptive.WorkDir(f.workDir),
			adaptive.Attempts(f.attempts), adaptive.ResultType(f.resultType), adaptive.CheckpointInterval(f.interval), adaptive.DropState(f.drop...),
		}
		if f.resume {
			all = append(all, adaptive.Resume())
		}
		if arguments, found := withoutObserving(os.Args[1:]); found {
			all = append(all, adaptive.Arguments(arguments...))
		}
		return f.observing.runner(func(observers ...observer) planner {
			all := slices.Clip(all)
			for _, o := range observers {
				all = append(all, adaptive.Observe(o))
			}
			return adaptive.New(append(all, options...)...)
		}), nil
	case "direct":
		return direct.New(), nil
	case "portable":
		if f.newPortable == nil {
			return nil, errors.New("-runner portable needs a program built with -tags beam")
		}
		return f.newPortable()
	}
	return nil, fmt.Errorf("unknown runner %q: want adaptive, direct or portable", f.runner)
}

// Run runs a pipeline as the parsed flags say. An interrupt or a termination signal
// cancels the run, which cleans up; a second one ends the process at once. If the
// pipeline is unbounded, an interrupt stops it at a checkpoint, to be resumed. With no
// work directory, or with -drain, it drains it instead: see [sdk.WithDrain].
//
// If a function fails, Run prints its element, provided that standard error is a terminal.
func (f *Flags) Run(ctx context.Context, p *sdk.Pipeline, options ...adaptive.Option) (*sdk.Result, error) {
	f.observing.interruptible, f.observing.reported = true, f.inWorker
	r, err := f.Runner(options...)
	if err != nil {
		return nil, f.observing.reportUnrun(ctx, err)
	}
	ctx, stop := watchSignals(ctx, p, f.drain)
	defer stop()
	result, err := p.Run(ctx, r)
	if f.debugging.tellElement(err); err != nil {
		err = f.observing.reportUnrun(ctx, err)
	}
	return result, err
}
