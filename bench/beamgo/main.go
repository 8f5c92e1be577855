// Beamgo counts words with Beam's own Go SDK, as a peer of examples/wordcount.
// Its functions are registered, so that no call is reflective, and its combiner
// is one that a runner lifts.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"

	"github.com/millrace/millrace/runner/portable/internal/prism"
)

var (
	input    = flag.String("input", "", "a text file, a directory or a glob")
	output   = flag.String("output", "", "a directory for the counts")
	endpoint = flag.String("endpoint", "", "a job server on this machine (default: a Prism in this process, on loopback)")
)

func init() {
	register.Function2x0(split)
	register.Emitter2[string, int64]()
	register.Combiner1[int64](&sum{})
	register.Function2x1(format)
}

func split(line string, emit func(string, int64)) {
	for word := range strings.FieldsSeq(line) {
		emit(word, 1)
	}
}

type sum struct{}

func (*sum) MergeAccumulators(a, b int64) int64 { return a + b }

func format(word string, count int64) string { return word + "\t" + strconv.FormatInt(count, 10) }

func main() {
	flag.Parse()
	beam.Init()
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "beamgo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if *input == "" || *output == "" {
		return errors.New("-input and -output are required")
	}
	pattern := *input
	if info, err := os.Stat(pattern); err == nil && info.IsDir() {
		pattern = filepath.Join(pattern, "[^._]*")
	}
	if *endpoint == "" {
		server, err := prism.Start(0, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		defer server.Stop()
		*endpoint = server.Address
	}
	*jobopts.Endpoint, *jobopts.EnvironmentType = *endpoint, "loopback"

	p, s := beam.NewPipelineWithRoot()
	counts := beam.CombinePerKey(s, &sum{}, beam.ParDo(s, split, textio.Read(s, pattern)))
	textio.Write(s, filepath.Join(*output, "part-00000"), beam.ParDo(s, format, counts))
	_, err := universal.Execute(ctx, p)
	return err
}
