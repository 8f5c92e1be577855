package observe_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/runner/observe"
	"github.com/millrace/millrace/sdk"
)

func Example() {
	p := sdk.NewPipeline()
	sdk.Collect(sdk.Create(p, 1, 2, 3))

	report := observe.NewRecorder("three numbers")
	_, runErr := p.Run(context.Background(), adaptive.New(
		adaptive.Observe(observe.Progress(os.Stderr)),
		adaptive.Observe(report.Record),
	))

	dir, err := os.MkdirTemp("", "report")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// The report of a run that failed is worth having too.
	fmt.Println(runErr, report.WriteFile(filepath.Join(dir, "run.html")))
	// Output: <nil> <nil>
}
