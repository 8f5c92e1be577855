package runner

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/pprof"

	"golang.org/x/term"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build/ledger"
	"github.com/millrace/millrace/internal/engine/sample"
	"github.com/millrace/millrace/internal/value/show"
	"github.com/millrace/millrace/sdk"
)

// debugging holds the flags for finding out what a pipeline does.
type debugging struct {
	explain, plan, showElement bool
	sample                     uint64
	profile                    string
}

func (d *debugging) addFlags(fs *flag.FlagSet) {
	fs.BoolVar(&d.explain, "explain", false, "print the plan before the run, and each step's rows and time after it")
	fs.BoolVar(&d.showElement, "show-element", false, "show the element on which a function failed also in a log and in the report, not only on a terminal")
	// These names are common, and a program's own flag goes first.
	own := flag.NewFlagSet("", flag.PanicOnError)
	own.BoolVar(&d.plan, "plan", false, "print the plan, and exit")
	own.Uint64Var(&d.sample, "sample", 0, "read only the first `n` elements of each source, and print some of the output in place of writing it")
	own.StringVar(&d.profile, "cpuprofile", "", "write a CPU profile of the run to this `file`")
	own.VisitAll(func(f *flag.Flag) {
		if fs.Lookup(f.Name) == nil {
			fs.Var(f.Value, f.Name, f.Usage)
		}
	})
}

// debugged is a runner that obeys those flags.
type debugged struct {
	sdk.Runner
	debugging
}

// exit ends the process. A run that was not made has no result to give the program.
var exit = os.Exit

// Run implements sdk.Runner.
func (d debugged) Run(ctx context.Context, g *graph.Graph) (_ *graph.Outcome, err error) {
	if d.sample > 0 {
		if g, err = sample.Graph(g, int64(min(d.sample, 1<<62)), os.Stderr); err != nil {
			return nil, fmt.Errorf("-sample: %w", err)
		}
		book := new(ledger.Ledger) // so that no bookmark moves
		defer func() { err = errors.Join(err, book.End(ctx, false)) }()
		ctx = ledger.With(ctx, book)
	}
	if d.plan || d.explain {
		text, err := planOf(d.Runner, g)
		if d.plan {
			if err == nil {
				fmt.Print(text)
				exit(0)
			}
			return nil, err
		} else if err == nil { // or else the run says the same
			fmt.Fprint(os.Stderr, text)
		}
	}
	if d.profile != "" {
		stop, err := startProfile(ctx, d.profile)
		if err != nil {
			return nil, err
		}
		defer stop()
	}
	outcome, err := d.Runner.Run(ctx, g)
	if d.explain && outcome != nil && outcome.Report != nil && len(outcome.Report.Stages) > 0 {
		fmt.Fprintf(os.Stderr, "\nrun:\n%v", outcome.Report)
	}
	return outcome, err
}

// planOf returns the plan, or for the direct runner the graph.
func planOf(r sdk.Runner, g *graph.Graph) (string, error) {
	planner, ok := r.(planner)
	if !ok {
		return g.DOT(), nil
	}
	report, err := planner.Explain(g)
	return fmt.Sprintf("plan:\n%v", report), err
}

// profileSignature is the gzip header that package pprof writes.
const profileSignature = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x04\xff"

func startProfile(ctx context.Context, name string) (stop func(), _ error) {
	allowed, err := reserveFile(ctx, "-cpuprofile", name, profileSignature)
	if err != nil {
		return nil, err
	}
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return nil, fmt.Errorf("-cpuprofile: %w", err)
	}
	return func() {
		if pprof.StopCPUProfile(); !allowed() {
			return
		} else if err := os.WriteFile(name, profile.Bytes(), 0o666); err != nil { // the run's output is committed, so it has not failed
			fmt.Fprintln(os.Stderr, "millrace: -cpuprofile:", err)
		}
	}, nil
}

// elementOf returns a sentence on the element that caused an error, or "".
func elementOf(err error) string {
	step, ok := errors.AsType[*graph.StepError](err)
	if !ok || step.Element == "" {
		return ""
	}
	n := graph.Node{Name: step.Step, Title: step.Title, Site: step.Site}
	return show.Safe(n.Label() + " failed on the element " + step.Element)
}

// tellElement prints that sentence, unless standard error may be a log.
func (d debugging) tellElement(err error) {
	switch text := elementOf(err); {
	case text == "":
	case d.showElement || term.IsTerminal(int(os.Stderr.Fd())):
		fmt.Fprintln(os.Stderr, "millrace:", text)
	default:
		fmt.Fprintln(os.Stderr, "millrace: -show-element prints the element on which the step failed")
	}
}
