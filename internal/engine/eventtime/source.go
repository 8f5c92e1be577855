package eventtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/meter"
)

// Source reads one task's splits of a KindStream. A source with a fixed number of splits has a
// task for each. One that gains splits shares them out, and reads each on a goroutine.
type Source struct {
	origin
	out    Receiver
	splits []*split
	mark   graph.Time
	// Paused says that the run reads no more, and stops at its next checkpoint.
	Paused    bool
	part      *Batch
	stopwatch *meter.Stopwatch
	// Rows counts the elements read.
	Rows int64

	// The rest is for a source that gains splits.
	finder  *Finder
	arrived chan arrival
	poked   chan struct{}
	stop    context.CancelFunc
	ctx     context.Context
	reading sync.WaitGroup
	// The watermark may reach confirmed, and candidate once a search after that round has ended.
	confirmed, candidate graph.Time
	round                int64
}

// NewSource returns the source of a task. It has no splits until [Deal] or Load. The finder is nil unless it gains some.
func NewSource(env Env, n *graph.Node, finder *Finder, out Receiver) *Source {
	s := &Source{
		origin: newOrigin(env, n), stopwatch: new(meter.Stopwatch), out: out, mark: graph.MinTime, part: NewBatch(n.Outputs[0].Schema),
		finder: finder, confirmed: graph.MinTime, candidate: graph.MinTime, round: -1,
	}
	if finder != nil {
		s.arrived, s.poked = make(chan arrival), make(chan struct{}, 1)
		s.ctx, s.stop = context.WithCancel(env.Task.Context)
		finder.sources = append(finder.sources, s)
	}
	return s
}

// Deal shares the first splits out among the tasks of a stream.
func Deal(sources []*Source, positions graph.Vector) {
	for i := range positions.Len() {
		sources[i%len(sources)].Give(positions, i)
	}
}

// Give gives the task one split, before it reads.
func (s *Source) Give(positions graph.Vector, row int) { s.adopt(newSplit(s.n, positions, row)) }

func (s *Source) adopt(p *split) {
	if s.splits = append(s.splits, p); s.finder != nil {
		s.finder.enter(p, s)
	}
}

// Read passes on one event, unless the context ends first. It returns the
// event's clock, which counts if the source is a script.
func (s *Source) Read(ctx context.Context) (clock graph.Time, err error) {
	if s.Ended() {
		return 0, nil
	} else if s.finder == nil {
		p := s.splits[0]
		if err := p.open(s.n, s.env.Task); err != nil {
			return 0, err
		}
		a := p.next(ctx)
		return a.Clock, s.pass(a)
	}
	if s.finder.start(); s.ctx.Err() == nil {
		s.startReaders()
	}
	select {
	case a := <-s.arrived:
		if err = s.pass(a); err == nil {
			s.finder.moved(a.split, a.position, len(a.Times) > 0)
			a.split.taken <- struct{}{}
		}
	case <-s.poked:
	case <-ctx.Done():
	}
	return 0, err
}

func (s *Source) startReaders() {
	for _, p := range s.splits {
		if p.taken != nil || p.ended() {
			continue
		}
		p.taken = make(chan struct{}, 1)
		task := *s.env.Task
		task.Context = s.ctx
		s.reading.Go(func() { p.feed(s.env.Graph, s.n, &task, s.arrived) })
	}
}

func (s *Source) pass(a arrival) error {
	p := a.split
	s.stopwatch.Add(s.stopwatch.Of(s.n), a.took)
	if a.err != nil {
		return a.err
	} else if a.ends {
		if p.mark = graph.Never; s.finder == nil {
			s.End()
		}
		return nil
	}
	if err := tell(s.out, s.notes(p, p.hear(a, s.finder != nil))); err != nil {
		return err
	}
	global, origin := graph.GlobalWindow(), s.originOf(p, a.Lane)
	for lo := 0; lo < len(a.Times); lo += s.env.Task.BatchRows {
		times := a.Times[lo:min(lo+s.env.Task.BatchRows, len(a.Times))]
		s.part.Values.View(a.Values, lo, lo+len(times))
		s.part.Stamps = resized(s.part.Stamps, len(times))
		for i, t := range times {
			s.part.Stamps[i] = graph.Stamp{Time: t, Window: global, Origin: origin}
		}
		if err := s.out(*s.part); err != nil {
			return err
		}
	}
	if s.Rows += int64(len(a.Times)); len(a.Times) > 0 || a.Watermark > p.mark {
		p.mark = max(p.mark, min(a.Watermark, graph.MaxTime-1))
		s.touch()
		p.active = s.active
	}
	return nil
}

func (s *Source) originOf(p *split, lane uint64) uint64 {
	return laneAt(lane, s.n.ID, p.number, s.env.Task.Index)
}

// notes records news of a split's lanes, after that of its first, and returns it for later steps.
func (s *Source) notes(p *split, news []graph.Lane) (notes []Note) {
	if p.lanes == nil {
		first := graph.Lane{}
		if p.lanes, p.active = map[uint64]graph.LaneState{}, s.env.Unhindered(); s.finder != nil {
			first.State = graph.LaneBehind
		}
		news = append([]graph.Lane{first}, news...)
	}
	if p.ended() {
		for id := range p.lanes {
			news = append(news, graph.Lane{ID: id, State: graph.LaneClosed})
		}
	}
	for _, l := range news {
		if notes, p.lanes[l.ID] = append(notes, Note{Origin: s.originOf(p, l.ID), State: l.State}), l.State; l.State == graph.LaneClosed || p.ended() {
			notes[len(notes)-1].State = graph.LaneClosed
			delete(p.lanes, l.ID)
		}
	}
	return notes
}

// End stops reading for good.
func (s *Source) End() {
	if s.mark = graph.Never; s.finder != nil {
		s.stop()
		s.finder.cancel()
	}
}

// Ended reports whether there is nothing more to read.
func (s *Source) Ended() bool { return s.mark == graph.Never }

// Loaded reports whether every split has, at some time, been read up to the present.
func (s *Source) Loaded() bool {
	return s.Ended() || (s.finder == nil || s.finder.searched()) && !slices.ContainsFunc(s.splits, func(p *split) bool { return !p.loaded && !p.ended() })
}

// Behind reports whether some split is known to have elements to read.
func (s *Source) Behind() bool { return slices.ContainsFunc(s.splits, (*split).behind) }

// Process implements [Step]. A source has no input.
func (s *Source) Process(int, Batch) error { return nil }

// Hear implements [Step].
func (s *Source) Hear(int, []Note) []Note { return nil }

// Advance implements [Step]. It returns the least watermark of the splits that are not idle.
func (s *Source) Advance(Mark, []graph.Time) (_ Mark, err error) {
	var news finding
	if s.finder != nil && !s.Ended() {
		if news = s.finder.look(s); news.err != nil {
			return Mark{}, news.err
		} else if s.splits = append(s.splits, news.splits...); news.over {
			s.End()
		}
	}
	var notes []Note
	least, greatest, now := graph.Never, graph.MinTime, s.env.Unhindered()
	for _, p := range s.splits {
		if s.Ended() {
			p.mark = graph.Never
		}
		if notes = append(notes, s.notes(p, nil)...); p.ended() {
			continue
		} else if p.behind() {
			s.active, p.active = now, now
		}
		if greatest = max(greatest, p.mark); now-p.active < s.n.Time.IdleAfter {
			least = min(least, p.mark)
		}
	}
	reached := min(least, greatest)
	if s.finder != nil {
		notes = append(notes, s.confirm(news, reached)...)
		reached = min(reached, s.confirmed)
	}
	out := s.announce(Mark{Time: max(s.mark, reached), Idle: s.finder != nil && least == graph.Never})
	s.mark = out.Time
	if err = tell(s.out, notes); len(news.splits) > 0 {
		s.finder.announced(len(news.splits))
	}
	return out, err
}

// confirm lets the watermark pass what was read before the last search began.
func (s *Source) confirm(news finding, reached graph.Time) []Note {
	unfound := Note{Origin: laneAt(0, s.n.ID, -1, s.env.Task.Index), State: graph.LaneUnfound}
	switch {
	case s.round == closedRound:
		return nil
	case s.Ended() || news.complete:
		s.round, s.confirmed, unfound.State = closedRound, graph.Never, graph.LaneClosed
	case news.ended > s.round:
		s.round, s.confirmed, s.candidate = news.begun, s.candidate, reached
	default:
		return nil
	}
	return []Note{unfound}
}

// Wake implements [Step].
func (s *Source) Wake() graph.Time { return s.wake }

// Positions returns those of the splits, as they were last saved.
func (s *Source) Positions() graph.Vector {
	all := s.n.Exec.Stream.PositionType().New()
	for _, p := range s.splits {
		all.Append(p.position, 0, 1)
	}
	return all
}

// Save implements [Step].
func (s *Source) Save(w *Writer) {
	w.Times(s.mark)
	w.Bools(s.Paused)
	w.Int(len(s.splits))
	for _, p := range s.splits {
		if s.finder == nil && p.reader != nil {
			p.position.SetLen(0)
			p.reader.Position(p.position)
		}
		w.Times(p.mark)
		w.Vector(s.n.Exec.Stream.PositionType(), p.position)
	}
}

// Load implements [Step].
func (s *Source) Load(r *Reader) { loadSources([]*Source{s}, []*Reader{r}) }

// loadSources deals the splits of some tasks out to others.
func loadSources(heirs []*Source, saved []*Reader) {
	n, least, ended, dealt := heirs[0].n, graph.Never, false, 0
	for _, r := range saved {
		var mark graph.Time
		paused, count := false, 1
		if r.Times(&mark); !r.First {
			r.Bools(&paused)
			count = r.Int()
		}
		for ; count > 0 && r.Err == nil; count-- {
			own := mark
			if !r.First {
				r.Times(&own)
			}
			if position := r.positions(n.Exec.Stream.PositionType()); r.Err == nil {
				p := newSplit(n, position, 0)
				p.mark = own
				heirs[dealt%len(heirs)].adopt(p)
				dealt++
			}
		}
		if least, ended = min(least, mark), ended || mark == graph.Never; r.Err == nil && n.Exec.Forgets && !paused && !ended {
			r.Err = errors.New("what the channel gave after the checkpoint is gone: to resume without it, give FromChannel sdk.AtMostOnce")
		}
	}
	for _, s := range heirs {
		if s.mark = least; ended { // tasks that share splits end together
			s.End()
		}
	}
}

// Close implements [Step].
func (s *Source) Close() (err error) {
	if s.finder != nil {
		s.stop()
		s.reading.Wait()
		err = s.finder.close()
	}
	for _, p := range s.splits {
		if p.reader != nil {
			if fault := p.reader.Close(); fault != nil {
				err = errors.Join(err, fmt.Errorf("closing a split: %w", fault))
			}
		}
	}
	return err
}
