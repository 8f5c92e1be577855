package observe

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/value/bytesize"
	"github.com/millrace/millrace/runner/adaptive"
)

// A run shows nothing until it has lasted barsAfter on a terminal, or linesAfter
// elsewhere. The time between lines then doubles, up to linesEvery.
const (
	barsAfter  = 500 * time.Millisecond
	linesAfter = 5 * time.Second
	linesEvery = time.Minute
)

// Progress returns a function for adaptive.Observe that writes a run's progress to w:
// a live bar for each stage if w is a terminal, and otherwise a plain line now and
// then. A short run writes nothing. Of runs that overlap, it follows the first.
func Progress(w io.Writer) func(adaptive.Event) {
	return (&progress{out: w, size: terminalSize(w)}).observe
}

// terminalSize returns nil unless w is a terminal that can move its cursor.
func terminalSize(w io.Writer) func() (width, height int) {
	f, ok := w.(*os.File)
	oldConsole := runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == ""
	if !ok || oldConsole || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(f.Fd())) {
		return nil
	}
	return func() (int, int) {
		if width, height, err := term.GetSize(int(f.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
		return 80, 24
	}
}

type progress struct {
	out  io.Writer
	size func() (width, height int)

	mu sync.Mutex
	shownRun
}

// shownRun is the run being followed. Its graph is nil if there is none.
type shownRun struct {
	id      int64
	graph   *graph.Graph
	stages  []stageProgress
	loops   []loopProgress
	sampled adaptive.Event
	stream  streamRates
	// drawn is the number of lines written last time, and next is when a plain line is due.
	drawn int
	next  time.Duration
}

type stageProgress struct {
	name             string
	loop             int
	started, running bool
	// past sums a loop's earlier rounds, and now is the latest news of this one.
	past, now amount
	done      float64
	failed    bool
}

type amount struct {
	rows, bytes int64
	time        time.Duration
}

func (a amount) plus(b amount) amount {
	return amount{a.rows + b.rows, a.bytes + b.bytes, a.time + b.time}
}

type loopProgress struct {
	// round is the current one. Timed rounds have finished, and took spent.
	round, timed int
	spent        time.Duration
	ended        bool
}

func (p *progress) observe(e adaptive.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Kind == adaptive.RunStarted && p.graph == nil {
		p.shownRun = shownRun{id: e.Run, graph: e.Graph, loops: make([]loopProgress, len(e.Graph.Loops)), next: linesAfter}
		for _, s := range e.Report.Stages {
			p.stages = append(p.stages, stageProgress{name: stageName(e.Report.Labels(s.Steps...)), loop: s.Loop})
		}
	}
	if p.graph == nil || e.Run != p.id {
		return
	}
	switch e.Kind {
	case adaptive.StageStarted:
		s := &p.stages[e.Stage-1]
		if e.Loop != 0 {
			if p.loops[e.Loop-1].round = e.Round; !s.failed {
				s.past = s.past.plus(s.now)
			}
		}
		s.started, s.running, s.failed, s.now, s.done = true, true, false, amount{}, 0
	case adaptive.StageProgressed, adaptive.StageFinished:
		s := &p.stages[e.Stage-1]
		s.now, s.done = amount{e.Rows, e.Bytes, e.Duration}, e.Done
		s.running, s.failed = e.Kind == adaptive.StageProgressed, e.Err != nil
	case adaptive.RoundFinished:
		l := &p.loops[e.Loop-1]
		l.timed, l.spent, l.ended = l.timed+1, l.spent+e.Duration, e.Ending != ""
	case adaptive.Sampled:
		p.sampled = e
		p.stream.add(e)
		if p.size != nil && e.Elapsed >= barsAfter {
			p.draw(p.footer(), false)
		} else if p.size == nil && e.Elapsed >= p.next {
			p.next = e.Elapsed + min(p.next, linesEvery)
			p.printLines()
		}
	case adaptive.RunFinished:
		p.finish(e)
	}
}

func (p *progress) finish(e adaptive.Event) {
	summary := "finished in " + duration(e.Elapsed)
	if e.Err != nil {
		summary = "stopped after " + duration(e.Elapsed)
	}
	if p.sampled.Spilled > 0 {
		summary += ", spilled " + bytesize.Format(p.sampled.Spilled)
	}
	switch {
	case p.drawn == 0:
	case p.size != nil:
		p.draw(summary, true)
	default:
		_, _ = fmt.Fprintf(p.out, "millrace: %s\n", summary)
	}
	p.shownRun = shownRun{}
}

func (p *progress) footer() string {
	text := duration(p.sampled.Elapsed)
	if p.sampled.Stream != nil {
		text += ", " + p.stream.summary(p.sampled.Stream)
	}
	if p.sampled.Memory > 0 {
		text += ", memory " + bytesize.Format(p.sampled.Memory)
	}
	if p.sampled.Spilled > 0 && p.sampled.Stream == nil {
		text += ", spilled " + bytesize.Format(p.sampled.Spilled)
	}
	return text
}

// reading is what is shown of a stage. Done is 0 if unknown.
type reading struct {
	done                           float64
	active                         bool
	rows, bytes, rate, round, left string
}

func (p *progress) read(s *stageProgress) reading {
	total := s.past.plus(s.now)
	r := reading{done: s.done, active: s.running, rows: count(float64(total.rows)) + " rows"}
	if total.bytes > 0 {
		r.bytes = bytesize.Format(total.bytes)
	}
	if total.time > 0 && total.rows > 0 {
		r.rate = count(float64(total.rows)/total.time.Seconds()) + "/s"
	}
	var left float64 // in nanoseconds
	if s.done > 0.01 && s.running {
		left = float64(s.now.time) * (1 - s.done) / s.done
	}
	if s.loop != 0 {
		l, most := p.loops[s.loop-1], p.graph.Loops[s.loop-1].MaxRounds
		r.round, r.active = fmt.Sprint("round ", l.round+1), !l.ended
		// With a cap, the bar and the time left are those of the whole loop.
		if most > 0 {
			r.round, r.done = fmt.Sprint(r.round, "/", most), float64(l.round)/float64(most)
			left = float64(l.spent) / float64(max(l.timed, 1)) * float64(most-l.round)
		}
		if l.ended {
			r.done, left = 1, 0
		}
	}
	if left > 0 {
		r.left = duration(time.Duration(min(left, float64(9999*time.Hour)))) + " left"
	}
	return r
}

// printLines writes a line for each running stage, or one for a stream or a run between stages.
func (p *progress) printLines() {
	var b strings.Builder
	for i := range p.stages {
		s := &p.stages[i]
		if !s.running || p.sampled.Stream != nil {
			continue
		}
		r := p.read(s)
		fmt.Fprintf(&b, "millrace: %s: stage %d of %d (%s): ", duration(p.sampled.Elapsed), i+1, len(p.stages), strings.TrimRight(fit(s.name, 80), " "))
		if r.done > 0 {
			fmt.Fprintf(&b, "%d%%, ", int(100*r.done))
		}
		b.WriteString(joinSome(", ", r.rows, r.bytes, r.rate, r.round, r.left) + "\n")
	}
	if b.Len() == 0 {
		b.WriteString("millrace: " + p.footer() + "\n")
	}
	p.drawn = 1
	_, _ = io.WriteString(p.out, b.String()) // progress that cannot be shown does not fail a run
}
