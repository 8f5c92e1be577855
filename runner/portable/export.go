package portable

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/portable/internal/jobapi"
	"github.com/millrace/millrace/runner/portable/internal/lower"
	"github.com/millrace/millrace/runner/portable/internal/plan"
	"github.com/millrace/millrace/runner/portable/internal/work"
)

// Format is an encoding of a protocol buffer.
type Format int

// The formats of [Runner.Export].
const (
	Binary Format = iota
	JSON
)

// Export returns the graph as a Beam Pipeline message, for Beam's tools to read.
//
// Each step is a transform under its own name, inside its composites, where a run
// would fuse steps; a loop's body appears once. Export plans the sources and
// expands other SDKs' transforms, and touches no sink. Only [Runner.Run] can run
// a pipeline, since sinks commit and loops go on where it is called.
func (r *Runner) Export(ctx context.Context, g *graph.Graph, format Format) ([]byte, error) {
	if format != Binary && format != JSON {
		return nil, fmt.Errorf("there is no export format %d", format)
	}
	g, err := batchForm(g)
	if err == nil {
		err = r.check(g)
	}
	if err != nil {
		return nil, err
	}
	sources := map[int]graph.SourcePlan{}
	var errs []error
	for _, n := range g.Nodes {
		if n.Kind == graph.KindSource {
			errs = append(errs, n.Guard(func() (err error) {
				sources[n.ID], err = n.Exec.Source.Plan(ctx, max(r.hint(), n.Parallelism))
				return err
			}))
		}
	}
	err = errors.Join(errs...)
	if err != nil {
		return nil, err
	}
	job := lower.Job{Config: r.config(g, sources), Artifacts: new(jobapi.Artifacts)}
	job.Config.Settings.Unfused = true
	job.Plan = plan.New(g, job.Config.Settings)
	job.Phases = job.Plan.Phases
	if len(job.Phases) == 0 {
		return nil, errors.New("the pipeline has no steps to export")
	}
	if job.State, err = work.Start(ctx, job.Plan, sources, nil); err != nil {
		return nil, err
	}
	job.State.Began = 0
	if job.Environment, err = r.environment("localhost:50000", job.Artifacts); err != nil {
		return nil, err
	}
	pipeline, err := lower.Pipeline(ctx, job)
	if err != nil {
		return nil, err
	}
	if format == Binary {
		return proto.MarshalOptions{Deterministic: true}.Marshal(pipeline)
	}
	text, err := protojson.Marshal(pipeline)
	if err != nil {
		return nil, err
	}
	// The package protojson varies its spacing from build to build.
	var b bytes.Buffer
	err = json.Indent(&b, text, "", " ")
	return b.Bytes(), err
}
