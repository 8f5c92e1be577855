//go:build beam

package runner

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/portable"
)

// detaching holds the flags about a run that outlives its submitter.
type detaching struct {
	detach                 bool
	attach, status, cancel string
}

func (d *detaching) addFlags(fs *flag.FlagSet) {
	fs.BoolVar(&d.detach, "detach", false, "start the run on the cluster, print its name and exit; workers publish the output")
	fs.StringVar(&d.attach, "attach", "", "follow a detached `run` to its end, and go on with its result")
	fs.StringVar(&d.status, "job-status", "", "print how far a detached `run` has come, and exit")
	fs.StringVar(&d.cancel, "job-cancel", "", "stop a detached `run`, and exit")
}

// withoutDetaching returns the arguments that are the same, however a job is started or followed.
func withoutDetaching(arguments []string) (kept []string) {
	for i := 0; i < len(arguments); i++ {
		switch name, _, hasValue := strings.Cut(arguments[i], "="); strings.Replace(name, "--", "-", 1) {
		case "-detach":
		case "-attach", "-job-status", "-job-cancel":
			if !hasValue {
				i++
			}
		default:
			kept = append(kept, arguments[i])
		}
	}
	return kept
}

// errand returns what the flags ask for in place of a run, if anything.
func (d detaching) errand() (func(context.Context, *portable.Runner, *graph.Graph) error, error) {
	switch d {
	case detaching{attach: d.attach}:
		return nil, nil
	case detaching{detach: true}:
		return detach, nil
	case detaching{status: d.status}:
		return d.printStatus, nil
	case detaching{cancel: d.cancel}:
		return func(ctx context.Context, r *portable.Runner, g *graph.Graph) error { return r.Cancel(ctx, g, d.cancel) }, nil
	}
	return nil, errors.New("give only one of -detach, -attach, -job-status and -job-cancel")
}

func detach(ctx context.Context, r *portable.Runner, g *graph.Graph) error {
	name, err := r.Detach(ctx, g)
	if err == nil {
		fmt.Fprintln(os.Stderr, "millrace: the run goes on; give this name to -attach, -job-status or -job-cancel:")
		_, err = fmt.Println(name)
	}
	return err
}

func (d detaching) printStatus(ctx context.Context, r *portable.Runner, _ *graph.Graph) error {
	s, err := r.Status(ctx, d.status)
	if err != nil {
		return err
	}
	text := "running\n"
	if s.Err != nil {
		text = "failed\n"
	} else if s.Ended {
		text = "succeeded\n"
	}
	for i, stage := range s.Stages {
		state := "waiting"
		if stage.Tasks > 0 {
			state = fmt.Sprintf("%d of %d tasks finished, %d rows", stage.Finished, stage.Tasks, stage.Reading)
		} else if stage.Runs > 0 {
			state = fmt.Sprintf("finished, %d rows", stage.Rows)
		}
		if s.Report.Stages[i].Loop != 0 {
			state += fmt.Sprintf(", after %d rounds", stage.Runs)
		}
		text += fmt.Sprintf("stage %d %q: %s\n", i+1, s.Report.Labels(s.Report.Stages[i].Steps...), state)
	}
	_, err = fmt.Print(text)
	return errors.Join(s.Err, err)
}
