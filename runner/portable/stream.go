package portable

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/eventtime"
	"github.com/millrace/millrace/io/filesystem"
	"github.com/millrace/millrace/runner/portable/internal/harness"
	"github.com/millrace/millrace/runner/portable/internal/jobapi"
	"github.com/millrace/millrace/runner/portable/internal/lower"
	"github.com/millrace/millrace/runner/portable/internal/streaming"
	"github.com/millrace/millrace/runner/portable/internal/worker"
)

// streamDir is a stream's own, in the staging directory.
const streamDir = "millrace-stream"

// streamRun is the submitter's side of one run of a stream.
type streamRun struct {
	run
	*streaming.Stream
	g    *graph.Graph
	plan *eventtime.Plan
	part *eventtime.Job
	// submitted is nil if the job was running already.
	submitted *jobapi.Job
	// failed takes the errors of workers in this process.
	failed chan error
}

func (r *Runner) checkStream(g *graph.Graph, stable bool) error {
	bounded, err := eventtime.Lower(g, eventtime.Live(g))
	switch {
	case err != nil:
		return err
	case stable && r.flink == "":
		err = errors.New("a stream on a cluster needs Flink's REST API, to be stopped: give -flink (portable.Flink), as in http://localhost:8081")
	case r.shards < 1 || r.shards > graph.MaxParallelism || r.interval < 10*time.Millisecond:
		err = fmt.Errorf("a stream needs 1 to %d shards, and checkpoints at least 10ms apart", graph.MaxParallelism)
	case !stable && (r.resume || r.attach != ""):
		err = errors.New("only a stream on Flink takes checkpoints, from which it could be resumed")
	}
	return errors.Join(streaming.Check(g, stable, r.workers != loopback), r.check(bounded.Graph), r.checkWorkers(), err)
}

// runStream returns no outcome if it detaches.
func (r *Runner) runStream(ctx context.Context, g *graph.Graph, detach bool) (_ *graph.Outcome, err error) {
	stable := r.endpoint != "" && !streaming.Scripted(g)
	if err := r.checkStream(g, stable); err != nil {
		return nil, err
	}
	x := &streamRun{run: run{Runner: r}, g: g, failed: make(chan error, 1)}
	remove, err := x.open(ctx, stable)
	if err != nil {
		return nil, err
	}
	defer remove()
	if x.part, err = eventtime.Begin(ctx, g, eventtime.Live(g), stable); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, x.part.Abort(ctx)) }()
	disconnect, err := x.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer disconnect()
	ownPool := ""
	if r.workers == loopback {
		lis, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		serving, stop := streaming.Serve(ctx, g, func(err error) {
			select {
			case x.failed <- err:
			default:
			}
		})
		defer stop()
		defer harness.StartPool(serving, lis, worker.NewWorker(new(graph.Graph), nil), r.logger).Stop()
		ownPool = lis.Addr().String()
	}
	if err := x.start(ctx, ownPool); err != nil {
		return nil, err
	}
	return x.follow(ctx, detach)
}

// open finds the stream's directory. One that cannot be resumed is removed in the end.
func (x *streamRun) open(ctx context.Context, stable bool) (remove func(), err error) {
	url, parent := x.attach, x.staging
	if url == "" && parent == "" {
		x.temporary, err = os.MkdirTemp("", "millrace-")
		parent = x.temporary
	}
	if name := streamDir; url == "" && err == nil {
		if !stable {
			name = strings.ToLower(rand.Text()[:12]) + "-" + name
		}
		url, err = absolute(filesystem.Join(parent, name))
	}
	if err == nil {
		x.Stream, err = streaming.Open(ctx, url)
	}
	switch fingerprint := x.g.Fingerprint(); {
	case err != nil:
	case x.Job == "" && x.attach != "":
		err = fmt.Errorf("there is no stream at %s", url)
	case x.Job == "":
		x.Config = streaming.Config{Version: streaming.Version, Fingerprint: fingerprint, Dir: url, Shards: x.shards, Stable: stable}
	case !x.resume && x.attach == "":
		err = fmt.Errorf("%s holds an earlier stream: go on from it with -resume (portable.Resume) or, to start afresh, stop that and choose another staging directory", url)
	case x.Fingerprint != fingerprint:
		err = fmt.Errorf("the stream at %s has other steps, and on a cluster only the same pipeline can be resumed", url)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(x.temporary))
	}
	return func() {
		if !stable || x.temporary != "" {
			x.warnOfLitter(errors.Join(x.Remove(context.WithoutCancel(ctx)), os.RemoveAll(x.temporary)))
		}
	}, nil
}

// start submits the next job, unless the last is still running or the stream has ended.
func (x *streamRun) start(ctx context.Context, ownPool string) error {
	release, err := x.Claim(ctx)
	if err != nil {
		return fmt.Errorf("another program is starting the stream at %s: %w", x.Dir, err)
	}
	defer release()
	if again, err := streaming.Open(ctx, x.Dir); err != nil || again.Name != x.Name {
		return cmp.Or(err, fmt.Errorf("another program has just started the stream at %s", x.Dir))
	}
	running, err := x.findStart(ctx)
	if err == nil && x.Job == "" {
		err = x.Split(ctx, x.g)
	}
	if x.plan = x.Plan(x.g); err != nil || running || x.Ended {
		return err
	} else if x.attach != "" {
		return fmt.Errorf("the stream at %s is not running: start it again with -resume", x.Dir)
	} else if err := x.part.RunBatch(ctx, x.boundedPart().Run); err != nil {
		return err
	}
	before := x.Record
	x.Job, x.Config.Run, x.Name, x.Stopped = cmp.Or(x.Job, x.part.Run), x.part.Run, x.name+"-"+x.part.Run, false
	x.Memory, x.Tick = x.memory*int64(x.parallelism), x.interval/2
	x.submitted = &jobapi.Job{Name: x.Name, Artifacts: new(jobapi.Artifacts)}
	env, err := x.environment(ownPool, x.submitted.Artifacts)
	if err != nil {
		return err
	} else if x.submitted.Pipeline, err = lower.Stream(x.plan, x.Config, env); err != nil {
		return err
	} else if x.submitted.Options, err = x.streamOptions(); err != nil {
		return err
	} else if err := errors.Join(x.Prepare(ctx, x.plan, x.part), x.Save(ctx)); err != nil {
		return err
	}
	if err = x.client.Submit(ctx, x.submitted); err != nil && before.Job != "" {
		x.Record = before
		err = errors.Join(err, x.Save(context.WithoutCancel(ctx)))
	}
	return err
}

func (r *Runner) boundedPart() *Runner {
	part := *r
	part.resume = false
	return &part
}

// findStart sets From to where the last job has got to, unless that is still running.
func (x *streamRun) findStart(ctx context.Context) (running bool, _ error) {
	if !x.Stable || x.Ended {
		return false, nil
	}
	job, err := x.flink.Find(ctx, x.Name) // this also shows that the API answers
	if err != nil || !job.Over() {
		return err == nil, err
	}
	for _, o := range x.options {
		if o[0] == "savepoint_path" {
			x.From, x.Stopped = o[1], true
		}
	}
	if x.Job == "" || x.Stopped {
		return false, nil
	} else if job.ID == "" {
		return false, fmt.Errorf("Flink no longer knows the job %s: give its last checkpoint or savepoint, usually below %s, "+ //nolint:revive,staticcheck // a name
			"as -job-option savepoint_path=PATH, or an empty one if it took none", x.Name, x.Dir)
	}
	last, err := x.lastCheckpoint(ctx, job)
	x.From = cmp.Or(last, x.From)
	return false, err
}

// flinkPath returns a directory within a stream's, as Flink's own file systems name it.
func flinkPath(stream, name string) string {
	if !strings.Contains(stream, "://") {
		stream = "file://" + stream
	}
	return stream + "/" + name
}

func (x *streamRun) streamOptions() (*structpb.Struct, error) {
	// A source's next call waits for its bundle to end.
	options := [][2]string{{"streaming", "true"}, {"job_name", x.Name}, {"max_bundle_time_mills", "100"}, {"environment_cache_millis", "0"}}
	if x.Stable {
		options = append(options, [][2]string{
			{"checkpointing_interval", strconv.FormatInt(x.interval.Milliseconds(), 10)}, {"min_pause_between_checkpoints", "10"},
			{"state_backend", "filesystem"}, {"state_backend_storage_path", flinkPath(x.Dir, "checkpoints")},
			{"externalized_checkpoints_enabled", "true"}, {"retain_externalized_checkpoints_on_cancellation", "true"},
			// Otherwise the runner keeps the output of a bundle that a checkpoint ends until the next begins, which may be never.
			{"finish_bundle_before_checkpointing", "true"},
			// An impulse has no name in a savepoint. Its ID would depend on its chain, and so on the parallelism.
			{"operator_chaining", "false"},
			// The runner takes this many buffers of stable input in turn, and reuses one even if its checkpoint has
			// not completed. With its default of two, it would let elements through too early after each restart.
			{"num_concurrent_checkpoints", "64"},
		}...)
	} else { // with no checkpoint, it cannot be restarted
		options = append(options, [2]string{"number_of_execution_retries", "0"})
	}
	with := *x.Runner
	with.options = append(options, x.options...)
	all, err := with.pipelineOptions()
	if delete(all.GetFields(), "beam:option:savepoint_path:v1"); err == nil && x.From != "" {
		all.Fields["beam:option:savepoint_path:v1"] = structpb.NewStringValue(x.From)
	}
	return all, err
}
