package runner_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/millrace/millrace/runner"
	"github.com/millrace/millrace/sdk"
)

func Example() {
	fs := flag.NewFlagSet("job", flag.ExitOnError)
	flags := runner.AddFlags(fs)
	_ = fs.Parse([]string{"-runner", "adaptive", "-memory", "256MiB"})

	p := sdk.NewPipeline()
	got := sdk.Collect(sdk.Create(p, "hello"))
	result, err := flags.Run(context.Background(), p)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(got.One(result))
	// Output: hello <nil>
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"-runner spark":             `unknown runner "spark"`,
		"-memory lots":              `"lots" is not a size`,
		"-memory NaN":               "is not a size",
		"-memory 0":                 "too small",
		"-memory 1.5MB":             "1.4 MiB is too small",
		"-resume":                   "needs a work directory",
		"-resume -runner direct":    "-resume needs -runner adaptive",
		"-endpoint localhost:8099":  "-endpoint needs -runner portable",
		"-result-type HYBRID_FULL":  "unknown result partition type",
		"-parallelism 100000000000": "parallelism",
	} {
		fs := flag.NewFlagSet("job", flag.ContinueOnError)
		fs.SetOutput(io.Discard)
		flags := runner.AddFlags(fs)
		err := fs.Parse(strings.Fields(args))
		if err == nil {
			_, err = flags.Run(t.Context(), sdk.NewPipeline())
		}
		assert.ErrorContains(t, err, want, args)
	}
}
