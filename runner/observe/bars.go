package observe

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/millrace/millrace/internal/value/show"
)

// draw replaces the last frame, in one write. The cursor stays visible and wrapping is
// switched back on, so the terminal is sound however the process ends.
func (p *progress) draw(footer string, last bool) {
	width, height := p.size()
	var lines []string
	var active []bool
	for i := range p.stages {
		if s := &p.stages[i]; s.started {
			r := p.read(s)
			if last {
				r.left = ""
			}
			lines, active = append(lines, barLine(i+1, s, r, width-1)), append(active, s.running)
		}
	}
	// The cursor cannot go above the screen, so idle stages make room first.
	for len(lines) > max(height-2, 0) {
		i := max(slices.Index(active, false), 0)
		lines, active = slices.Delete(lines, i, i+1), slices.Delete(active, i, i+1)
	}
	lines = append(lines, strings.TrimRight(fit(footer, width-1), " "))
	var b strings.Builder
	if b.WriteString("\r\x1b[?7l"); p.drawn > 0 {
		fmt.Fprintf(&b, "\x1b[%dA", p.drawn)
	}
	for _, line := range lines {
		b.WriteString(line + "\x1b[K\n")
	}
	b.WriteString("\x1b[J\x1b[?7h")
	p.drawn = len(lines)
	_, _ = io.WriteString(p.out, b.String())
}

func barLine(id int, s *stageProgress, r reading, width int) string {
	state := "    "
	switch {
	case s.failed:
		state = "stop"
	case !r.active:
		state = "done"
	case r.done > 0:
		state = fmt.Sprintf("%3d%%", min(int(100*r.done), 99))
	}
	figures := fmt.Sprintf("%s %10s %10s %7s %s", state, r.rows, r.bytes, r.rate, joinSome(" ", r.round, r.left))
	// The figures take about 56 columns; the name and the bar share the rest.
	room := max(width-61, 12)
	cells := min(room*2/5, 30)
	filled := int(r.done * float64(cells))
	bar := strings.Repeat("█", filled) + strings.Repeat("░", cells-filled)
	return strings.TrimRight(fit(fmt.Sprintf("%2d %s %s %s", id, fit(s.name, min(room-cells, 44)), bar, strings.TrimRight(figures, " ")), width), " ")
}

func stageName(steps []string) string {
	if len(steps) > 2 {
		return steps[0] + " .. " + steps[len(steps)-1]
	}
	return strings.Join(steps, ", ")
}

// fit cuts or pads text to a number of characters, and replaces any that a terminal would obey.
func fit(text string, width int) string {
	width = max(width, 1)
	runes := []rune(show.Cut(text, width))
	for i, r := range runes {
		if !unicode.IsPrint(r) {
			runes[i] = '?'
		}
	}
	return string(runes) + strings.Repeat(" ", width-len(runes))
}

func joinSome(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// count writes a number to about three digits.
func count(n float64) string {
	unit := 0
	for ; n >= 999.5 && unit < 4; unit++ {
		n /= 1000
	}
	if unit > 0 && n < 99.95 {
		return fmt.Sprintf("%.1f%c", n, " kMGT"[unit])
	}
	return strings.TrimSpace(fmt.Sprintf("%.0f%c", n, " kMGT"[unit]))
}

func duration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
