package streaming

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/eventtime"
	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/io/filesystem"
	"github.com/millrace/millrace/runner/portable/internal/worker"
)

// Record is what a stream's submitters keep in its directory.
type Record struct {
	Config
	// Name is that of its latest job on the cluster, which started From that savepoint or checkpoint, if any.
	Name string `json:"name"`
	From string `json:"from,omitempty"`
	// Stopped says that From is where the next job starts.
	Stopped bool `json:"stopped,omitempty"`
	// Ended says that all its sources have, and all is published.
	Ended bool `json:"ended,omitempty"`
}

// Stream is a submitter's view of a stream's directory.
type Stream struct {
	Record
	dir      dir
	follower *worker.Follower
}

// Open finds what is in a directory, which it makes if need be. The record's Job is empty if that is nothing.
func Open(ctx context.Context, url string) (s *Stream, err error) {
	s = new(Stream)
	if s.dir, err = openDir(ctx, url); err == nil {
		_, err = fileio.MkdirAll(ctx, s.dir.fs, s.dir.Path())
	}
	if err == nil {
		if err = s.dir.read(ctx, recordFile, &s.Record); errors.Is(err, fs.ErrNotExist) {
			err = nil
		} else if err == nil && s.Version != Version {
			err = fmt.Errorf("it has version %d, and this release reads %d", s.Version, Version)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the stream's directory %s: %w", url, err)
	}
	s.Dir, s.follower = url, worker.NewFollower(s.dir.Dir)
	return s, nil
}

// Claim takes the directory, so that no two submitters start a job at once.
func (s *Stream) Claim(ctx context.Context) (release func(), err error) {
	return fileio.Claim(ctx, s.dir.fs, s.dir.Path())
}

// Save writes the record.
func (s *Stream) Save(ctx context.Context) error {
	data, err := json.Marshal(s.Record)
	if err != nil {
		return err
	}
	return s.dir.Put(ctx, recordFile, data)
}

// Split finds where each source starts.
func (s *Stream) Split(ctx context.Context, g *graph.Graph) error {
	s.Splits = map[int]int{}
	for _, n := range g.Nodes {
		if n.Kind != graph.KindStream {
			continue
		}
		var w eventtime.Writer
		err := n.Guard(func() error {
			if n.Exec.Discoverer != nil {
				defer func() { _ = n.Exec.Discoverer.Close() }()
			}
			positions, err := n.Exec.Stream.Splits(ctx)
			if err != nil {
				return err
			}
			s.Splits[n.ID] = positions.Len()
			w.Vector(n.Exec.Stream.PositionType(), positions)
			return w.Err
		})
		if err == nil {
			err = s.dir.Put(ctx, splitsFile(n), w.Data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Prepare leaves the bounded part's results for the tasks, and removes the failures of earlier jobs.
func (s *Stream) Prepare(ctx context.Context, p *eventtime.Plan, job *eventtime.Job) error {
	for _, e := range p.Edges {
		for task, tasks := 0, p.Tasks[e.From.Node]; task < tasks && p.StageOf[e.From.Node].Feed; task++ {
			var w eventtime.Writer
			err := job.Feed(e.From, task, tasks, func(b eventtime.Batch) error {
				w.Int(batchKind)
				w.Batch(p.Graph.Output(e.From).Schema, &b)
				return w.Err
			})
			if err == nil {
				err = s.dir.Put(ctx, feedFile(e.From, task), w.Data)
			}
			if err != nil {
				return err
			}
		}
	}
	return worker.ForgetFailures(ctx, s.dir.Dir)
}

// Drain asks the sources to end.
func (s *Stream) Drain(ctx context.Context) error { return s.dir.Put(ctx, drainFile, nil) }

// News is how a stream is doing.
type News struct {
	// Gauges are by stage and task. Failures are those since the last look.
	Gauges   [][]eventtime.Gauge
	Stored   int64
	Failures []error
	// Ended says that all tasks have.
	Ended   bool
	results []map[int][]byte
}

// Look reads what the tasks have told.
func (s *Stream) Look(ctx context.Context, p *eventtime.Plan) *News {
	news := &News{Gauges: make([][]eventtime.Gauge, len(p.Stages)), Failures: s.follower.Look(ctx).Failures, Ended: true}
	for _, stage := range p.Stages {
		for task := 0; task < p.Tasks[stage.Nodes[0].ID] && !stage.Feed; task++ {
			r, at := report{Gauge: eventtime.Gauge{Mark: graph.MinTime}}, Address{stage.Index, task}
			if !news.Ended || s.dir.read(ctx, endFile(at), &r) != nil {
				news.Ended = false
				_ = s.dir.read(ctx, gaugeFile(at), &r) // it may have told nothing yet
			}
			news.Gauges[stage.Index], news.Stored, news.results = append(news.Gauges[stage.Index], r.Gauge), news.Stored+r.Stored, append(news.results, r.Results)
		}
	}
	return news
}

// Gather gives a job the results of a stream that has ended.
func (n *News) Gather(g *graph.Graph, job *eventtime.Job) error {
	for _, results := range n.results {
		for id, data := range results {
			node, r := g.Nodes[id], &eventtime.Reader{Data: data}
			if node.Kind == graph.KindSink {
				some := r.Vector(node.Exec.Sink.ReceiptType())
				if job.Receipts[id] == nil {
					job.Receipts[id] = node.Exec.Sink.ReceiptType().New()
				}
				job.Receipts[id].Append(some, 0, some.Len())
			} else if step, err := eventtime.New(eventtime.Env{Graph: g}, node, nil); err != nil {
				return err
			} else if step.Load(r); r.Err == nil {
				r.Err = job.Gather(node, step)
			}
			if r.Err != nil {
				return node.Blame(r.Err)
			}
		}
	}
	return nil
}

// End records that the stream has ended, and removes all that only a job could need.
func (s *Stream) End(ctx context.Context) error {
	s.Ended = true
	if err := s.Save(ctx); err != nil {
		return err
	}
	entries, _ := s.dir.fs.List(ctx, s.dir.Path()) // what stays does no harm
	for _, e := range entries {
		if e.Kind == filesystem.Directory {
			_ = fileio.RemoveAll(ctx, s.dir.fs, s.dir.file(e.Name))
		} else if !strings.HasSuffix(e.Name, recordFile) && !strings.Contains(e.Name, "-"+endPrefix) {
			s.dir.remove(ctx, []string{e.Name})
		}
	}
	return nil
}

// Remove removes the directory.
func (s *Stream) Remove(ctx context.Context) error {
	return fileio.RemoveAll(ctx, s.dir.fs, s.dir.Path())
}
