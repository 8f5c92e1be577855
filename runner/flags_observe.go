package runner

import (
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/runner/observe"
	"github.com/millrace/millrace/sdk"
)

// observing holds the flags that show a run.
type observing struct {
	progress bool
	report   string
	// ui and metrics are the addresses to listen on, or empty.
	ui, metrics string

	showElement, sampled bool
	// interruptible says that an interrupt cancels the context, and does not end the process.
	interruptible bool
	// reported says that the report of the latest run has been seen to.
	reported bool
}

func (o *observing) addFlags(fs *flag.FlagSet) {
	fs.BoolVar(&o.progress, "progress", true, "show a long run's progress on standard error; -progress=false turns it off")
	fs.StringVar(&o.report, "report", "", "write a report of the run to this HTML `file`, even if it fails")
	fs.Func("prometheus", "serve Prometheus's metrics on loopback at this `port`, or at host:port", func(text string) (err error) {
		o.metrics, err = uiAddress(text)
		return err
	})
	fs.BoolFunc("ui", "serve the report live on loopback, at a free port or as in -ui=8080 or -ui=host:port", func(text string) (err error) {
		// While the set is being parsed, its arguments are those that follow.
		if _, err := uiAddress(fs.Arg(0)); text == "true" && err == nil && fs.Arg(0)[0] != '-' {
			return fmt.Errorf("write -ui=%s, with no space", fs.Arg(0))
		}
		o.ui, err = uiAddress(text)
		return err
	})
}

// planner is a runner that can show its plan.
type planner interface {
	sdk.Runner
	Explain(*graph.Graph) (*graph.Report, error)
}

type observer = func(adaptive.Event)

// runner returns one that shows its runs as the flags say, given what makes one with observers.
func (o *observing) runner(observed func(...observer) planner) sdk.Runner {
	var observers []observer
	if o.progress {
		observers = append(observers, observe.Progress(os.Stderr))
	}
	if o.report == "" && o.ui == "" && o.metrics == "" {
		return observed(observers...)
	}
	return &reporting{planner: observed(), observing: o, recorded: func(record observer) planner { return observed(append([]observer{record}, observers...)...) }}
}

// withoutObserving returns the arguments that must be the same for -resume to reuse a
// run, which those that only show it need not be, and whether there were any such.
func withoutObserving(arguments []string) (kept []string, found bool) {
	for i := 0; i < len(arguments); i++ {
		name, _, hasValue := strings.Cut(arguments[i], "=")
		switch name {
		case "-report", "--report", "-prometheus", "--prometheus", "-cpuprofile", "--cpuprofile":
			if found = true; !hasValue {
				i++
			}
		case "-ui", "--ui", "-progress", "--progress", "-explain", "--explain", "-show-element", "--show-element":
			found = true
		case "-resume", "--resume":
		default:
			kept = append(kept, arguments[i])
		}
	}
	return kept, found
}
