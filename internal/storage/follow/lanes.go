package follow

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/sdk"
)

// lanes tells a stream that each file of a directory has an order of its own. The parts
// of one log follow one another, and stay in the one lane that a split starts with.
type lanes struct {
	// current is the lane of the last lines, and count the number of lanes so far.
	current, count uint64
	news           []graph.Lane
	begun          bool
}

// Lanes returns the lane of the last batch, and what has changed since its last call.
func (r *reader) Lanes() (uint64, []graph.Lane) {
	news := r.news
	r.news = nil
	return r.current, news
}

// announceAll notes the state of each file, before any of them is read.
func (r *reader) announceAll() {
	if r.base != "" {
		return
	}
	for _, f := range r.files {
		switch {
		case f.Offset < f.Size && f.searched < f.Size:
			r.announce(f, graph.LaneBehind)
		case f.Offset >= f.Size && f.complete():
			r.announce(f, graph.LaneClosed)
		default:
			r.announce(f, graph.LaneOpen)
		}
	}
	if !r.begun {
		r.begun, r.news = true, append(r.news, graph.Lane{State: graph.LaneClosed})
	}
}

func (r *reader) announce(f *file, state graph.LaneState) {
	if r.base != "" || f.lane.ID != 0 && f.lane.State == state {
		return
	}
	if f.lane.State = state; f.lane.ID == 0 {
		r.count++
		f.lane.ID = r.count
	}
	r.news = append(r.news, f.lane)
}

// lineBytes is about the length of a line of a log.
const lineBytes = 100

// Backlog implements sdk.Backlogged. It estimates the lines from the bytes.
func (r *reader) Backlog() sdk.Backlog {
	b := sdk.Backlog{Split: r.Path}
	for _, f := range r.files {
		if f.Offset < f.Size && f.searched < f.Size {
			b.Elements += (f.Size-f.Offset)/lineBytes + 1
		}
	}
	return b
}

// Location implements sdk.Located.
func (s *Source) Location() string { return s.Path }

// Describe implements sdk.Describer.
func (s *Source) Describe() string { return fileio.Brief(s.Path) }
