package sdktest

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A diff shows at most this many elements of each sort, and this many bytes of each.
const (
	maxListed = 20
	maxShown  = 400
)

// Diff returns "" if got has the wanted elements, and otherwise a description of
// those that are missing and those that are unexpected.
func Diff[T any](got, want []T, options ...Option) string {
	s := settle(options)
	g, w := forms(got, s), forms(want, s)
	if !s.ordered {
		return s.diffBags(g, w)
	}
	at := 0
	for at < min(len(g), len(w)) && s.equal(g[at], w[at]) {
		at++
	}
	if at == len(g) && at == len(w) {
		return ""
	}
	if diff := s.diffBags(g, w); diff != "" {
		return diff
	}
	return fmt.Sprintf("the order differs at index %d\n  got:  %s\n  want: %s\n", at, shorten(g[at].String()), shorten(w[at].String()))
}

func (s settings) equal(a, b form) bool {
	return a.text == b.text && slices.EqualFunc(a.floats, b.floats, func(x, y float64) bool {
		if x == y || math.IsNaN(x) && math.IsNaN(y) {
			return true
		}
		scale := max(1, math.Abs(x), math.Abs(y))
		return !math.IsInf(scale, 0) && math.Abs(x-y) <= s.tolerance*scale
	})
}

func (s settings) diffBags(got, want []form) string {
	got, want = slices.SortedFunc(slices.Values(got), form.compare), slices.SortedFunc(slices.Values(want), form.compare)
	header := fmt.Sprintf("got %d elements, want %d\n", len(got), len(want))
	// Without a tolerance only identical forms can match. With one, those of the same text can.
	compare := form.compare
	if s.tolerance > 0 {
		compare = func(a, b form) int { return strings.Compare(a.text, b.text) }
	}
	var missing, unexpected []form
	for len(got) > 0 || len(want) > 0 {
		var least form
		if len(want) == 0 || len(got) > 0 && compare(got[0], want[0]) < 0 {
			least = got[0]
		} else {
			least = want[0]
		}
		take := func(list *[]form) []form {
			n := 0
			for n < len(*list) && compare((*list)[n], least) == 0 {
				n++
			}
			run := (*list)[:n]
			*list = (*list)[n:]
			return run
		}
		extra, lacking := s.unmatched(take(&got), take(&want))
		unexpected, missing = append(unexpected, extra...), append(missing, lacking...)
	}
	if len(missing)+len(unexpected) == 0 {
		return ""
	}
	return header + list("missing", "-", missing) + list("unexpected", "+", unexpected)
}

// unmatched pairs off as many candidates as it can, and returns the rest. Being
// near is not transitive, so a pair may have to be undone to make room for another.
func (s settings) unmatched(got, want []form) (unexpected, missing []form) {
	if n := min(len(got), len(want)); n == 0 || s.tolerance <= 0 || len(got[0].floats) == 0 {
		return got[n:], want[n:]
	}
	owner := slices.Repeat([]int{-1}, len(want))
	visited := slices.Repeat([]int{-1}, len(want))
	var place func(g, search int) bool
	place = func(g, search int) bool {
		for _, displace := range []bool{false, true} {
			for i := range want {
				w := (g + i) % len(want) // both are sorted, so the match is likely at the same index
				if (owner[w] >= 0) != displace || visited[w] == search || !s.equal(got[g], want[w]) {
					continue
				}
				if visited[w] = search; !displace || place(owner[w], search) {
					owner[w] = g
					return true
				}
			}
		}
		return false
	}
	for g := range got {
		if !place(g, g) {
			unexpected = append(unexpected, got[g])
		}
	}
	for w, g := range owner {
		if g < 0 {
			missing = append(missing, want[w])
		}
	}
	return unexpected, missing
}

func list(title, mark string, sorted []form) string {
	if len(sorted) == 0 {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s (%d):\n", title, len(sorted))
	for lines := 0; len(sorted) > 0 && lines < maxListed; lines++ {
		n := 1
		for n < len(sorted) && sorted[n].compare(sorted[0]) == 0 {
			n++
		}
		fmt.Fprintf(&b, "  %s %s", mark, shorten(sorted[0].String()))
		if n > 1 {
			fmt.Fprintf(&b, " (%d times)", n)
		}
		b.WriteByte('\n')
		sorted = sorted[n:]
	}
	if len(sorted) > 0 {
		fmt.Fprintf(&b, "  and %d more\n", len(sorted))
	}
	return b.String()
}

func shorten(text string) string {
	if len(text) <= maxShown {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s…(%d bytes)…%s", text[:maxShown/2], len(text)-maxShown, text[len(text)-maxShown/2:]), "")
}
