package prism

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// Prism waits for ever for a worker that has gone. This file fails the job instead.
// Cancelling a job that is already over has no effect.

// execute runs a job, which is a pointer to Prism's own type.
func (s *Server) execute(job reflect.Value) {
	fail := job.Elem().FieldByName("CancelFn").Convert(reflect.TypeFor[func(error)]()).Interface().(func(error))
	name := job.Interface().(fmt.Stringer).String()
	s.jobs.Store(name, fail)
	defer s.jobs.Delete(name)
	job.Elem().FieldByName("Logger").Set(reflect.ValueOf(slog.New(exitWatch{s.logger.Handler(), fail})))
	runPipeline(job.UnsafePointer())
}

// watchControl notices a worker that hangs up.
func (s *Server) watchControl(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	// A worker's ID is its job's name, which ends in a bracket, and its environment's ID.
	ids := metadata.ValueFromIncomingContext(stream.Context(), "worker_id")
	if len(ids) == 0 || !strings.HasSuffix(info.FullMethod, "/Control") {
		return handle(server, stream)
	}
	if strings.Contains(ids[0], "]_"+Foreign) {
		stream = unmeasured{stream}
	}
	err := handle(server, stream)
	for name, fail := range s.jobs.Range {
		if strings.HasPrefix(ids[0], name.(string)+"_") {
			fail.(func(error))(errors.New("a worker was lost"))
		}
	}
	return err
}

// Foreign starts the ID of another SDK's environment.
const Foreign = "external"

// unmeasured drops the metrics of another SDK's worker. Nothing reads them, and
// Prism fails the job over some of Python's that it cannot decode.
type unmeasured struct{ grpc.ServerStream }

func (s unmeasured) RecvMsg(m any) error {
	err := s.ServerStream.RecvMsg(m)
	if r, ok := m.(*fnpb.InstructionResponse); ok {
		clear(r.GetProcessBundle().GetMonitoringData())
		clear(r.GetProcessBundleProgress().GetMonitoringData())
	}
	return err
}

// exitWatch notices a worker process that ends, which Prism does no more than log.
type exitWatch struct {
	slog.Handler
	fail func(error)
}

func (exitWatch) Enabled(context.Context, slog.Level) bool { return true }

func (w exitWatch) WithAttrs(attrs []slog.Attr) slog.Handler {
	return exitWatch{w.Handler.WithAttrs(attrs), w.fail}
}

func (w exitWatch) Handle(ctx context.Context, r slog.Record) error {
	switch r.Message {
	case "process failed to start", "process failed while running":
		r.Attrs(func(a slog.Attr) bool {
			w.fail(fmt.Errorf("a worker %s: %v", r.Message, a.Value))
			return false
		})
	case "environment stopped":
		w.fail(errors.New("a worker process ended before its job: its program must reach the pipeline's Run"))
	}
	if !w.Handler.Enabled(ctx, r.Level) {
		return nil
	}
	return w.Handler.Handle(ctx, r)
}
