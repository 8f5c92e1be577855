//go:build beam

package runner

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/graph"
	_ "github.com/millrace/millrace/io/filesystem/s3" // a cluster's input, output and staging
	"github.com/millrace/millrace/runner/portable"
	"github.com/millrace/millrace/sdk"
)

func init() { addPortableFlags = addBeamFlags }

// beamFlags holds the flags of the portable runner alone.
type beamFlags struct {
	options                []portable.Option
	export, serve          string
	log, tls               bool
	authorities, tokenFile string
	detaching
}

func addBeamFlags(fs *flag.FlagSet, f *Flags) func() (sdk.Runner, error) {
	b := new(beamFlags)
	option := func(name, usage string, parse func(string) (portable.Option, error)) {
		fs.Func(name, usage, func(text string) error {
			o, err := parse(text)
			b.options = append(b.options, o)
			return err
		})
	}
	option("workers", "the portable runner's workers, a `kind`: loopback (default), process[=PROGRAM], pool=HOST:PORT or docker[=IMAGE]", parseWorkers)
	option("staging", "a directory or `URL` that the portable runner's workers share with this program",
		func(url string) (portable.Option, error) { return portable.Staging(url), nil })
	option("flink", "the `URL` of Flink's REST API, which a stream on a cluster needs", func(url string) (portable.Option, error) { return portable.Flink(url), nil })
	option("stream-shards", "the `tasks` of each stage of a stream on a cluster, for good (default: twice the parallelism)", func(text string) (portable.Option, error) {
		n, err := strconv.Atoi(text)
		return portable.Shards(n), err
	})
	option("stage", "a `program` to send to workers that start with Beam's boot program",
		func(path string) (portable.Option, error) { return portable.Stage(path), nil })
	option("job-option", "a Beam pipeline option, as `name=value`; may be repeated", func(text string) (portable.Option, error) {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return nil, errors.New("want name=value")
		}
		return portable.JobOption(name, value), nil
	})
	fs.BoolVar(&b.tls, "endpoint-tls", false, "use TLS to the job server")
	fs.StringVar(&b.authorities, "endpoint-ca", "", "use TLS to the job server, and trust only the certificates in this PEM `file`")
	fs.StringVar(&b.tokenFile, "endpoint-token-file", "", "a `file` with a bearer token for the job server")
	fs.BoolVar(&b.log, "job-log", false, "print the states and messages of the portable runner's jobs")
	fs.StringVar(&b.export, "export", "", "write the Beam pipeline to a `file`, as JSON if it ends in .json, and exit")
	fs.StringVar(&b.serve, "serve-workers", "", "be the worker pool at this `address` until interrupted; a bare :port is on loopback")
	b.addFlags(fs)
	f.inWorker = portable.IsWorker()
	f.detaches = func() bool { return b.detaching != detaching{} }
	return func() (sdk.Runner, error) {
		options := append([]portable.Option{
			portable.Endpoint(f.endpoint), portable.Parallelism(f.parallelism), portable.Memory(f.memory), portable.Attempts(f.attempts),
			portable.CheckpointInterval(f.interval),
		}, b.options...)
		if b.log {
			options = append(options, portable.Logger(slog.New(slog.NewTextHandler(os.Stderr, nil))))
		}
		switch {
		case b.export != "":
			return errand{portable.New(options...), b.exportPipeline}, nil
		case b.serve != "":
			return errand{portable.New(options...), b.serveWorkers}, nil
		case f.inWorker:
			return portable.New(options...), nil
		case f.resume:
			options = append(options, portable.Resume())
		}
		access, err := b.access()
		if err != nil {
			return nil, err
		}
		arguments, _ := withoutObserving(os.Args[1:])
		options = append(append(options, portable.Arguments(withoutDetaching(arguments)...), portable.Attach(b.attach)), access...)
		if do, err := b.errand(); do != nil || err != nil {
			return errand{portable.New(options...), do}, err
		}
		return f.observing.runner(func(observers ...observer) planner {
			if len(observers) == 0 {
				return portable.New(options...)
			}
			return portable.New(append(slices.Clip(options), portable.Observe(narrate(os.Stderr, observers)))...)
		}), nil
	}
}

// access returns the options for TLS and the token.
func (b *beamFlags) access() (options []portable.Option, err error) {
	config := new(tls.Config)
	if b.authorities != "" {
		pem, err := os.ReadFile(b.authorities)
		if err != nil {
			return nil, fmt.Errorf("-endpoint-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("-endpoint-ca: %s has no certificate in PEM form", b.authorities)
		}
	}
	if b.tls || b.authorities != "" {
		options = append(options, portable.TLS(config))
	}
	if b.tokenFile != "" {
		token, err := os.ReadFile(b.tokenFile)
		if err != nil {
			return nil, fmt.Errorf("-endpoint-token-file: %w", err)
		}
		options = append(options, portable.Token(strings.TrimSpace(string(token))))
	}
	return options, nil
}

func parseWorkers(text string) (portable.Option, error) {
	switch kind, where, _ := strings.Cut(text, "="); {
	case text == "loopback":
		return nil, nil
	case kind == "process":
		return portable.Process(where), nil
	case kind == "pool" && where != "":
		return portable.Pool(where), nil
	case kind == "docker":
		return portable.Docker(where), nil
	}
	return nil, errors.New("want loopback, process, process=PROGRAM, pool=HOST:PORT, docker or docker=IMAGE")
}

// errand does something else with a pipeline than run it. Having no result to give
// the program, it ends the process, as -help does.
type errand struct {
	*portable.Runner
	do func(context.Context, *portable.Runner, *graph.Graph) error
}

func (e errand) Run(ctx context.Context, g *graph.Graph) (*graph.Outcome, error) {
	if err := e.do(ctx, e.Runner, g); err != nil {
		return nil, err
	}
	exit(0)
	return nil, nil
}

func (b *beamFlags) exportPipeline(ctx context.Context, r *portable.Runner, g *graph.Graph) error {
	format := portable.Binary
	if strings.HasSuffix(b.export, ".json") {
		format = portable.JSON
	}
	// It may also be a device, such as /dev/stdout.
	if info, err := os.Stat(b.export); err != nil || info.Mode().IsRegular() {
		if _, err := reserveFile(ctx, "-export", b.export, "beam:transform:"); err != nil {
			return err
		}
	}
	data, err := r.Export(ctx, g, format)
	if err != nil {
		return err
	}
	return os.WriteFile(b.export, data, 0o666)
}

func (b *beamFlags) serveWorkers(ctx context.Context, _ *portable.Runner, g *graph.Graph) error {
	address := b.serve
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	lis, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("-serve-workers: %w", err)
	}
	fmt.Fprintln(os.Stderr, "serving workers at", lis.Addr())
	portable.Serve(ctx, lis, g)
	return nil
}
