package build

import (
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/value/show"
)

var (
	serial  = regexp.MustCompile(`#\d+$`)
	closure = regexp.MustCompile(`\.func\d+(\.|$)`)
)

// entitle gives each node its title. A number stays only where steps would have the same label.
func (b *Builder) entitle(g *graph.Graph) {
	taken := map[string]bool{}
	for i, n := range g.Nodes {
		about := ""
		if text := b.about[b.nodes[i]]; text != "" {
			about = " " + show.Cut(text, 60)
		}
		var parts []string
		for _, part := range append(slices.Clip(n.Scope), n.Name) {
			parts = append(parts, serial.ReplaceAllString(part, ""))
		}
		// A composite's main step often has the composite's name.
		if n.Title = strings.Join(slices.Compact(parts), "/") + about; taken[n.Label()] {
			n.Title = n.Path() + about
		}
		taken[n.Label()] = true
	}
}

// namedByUser reports whether the Named that called its caller was called from outside the library.
func namedByUser() bool {
	var pcs [4]uintptr
	frame, _ := runtime.CallersFrames(pcs[:runtime.Callers(4, pcs[:])]).Next()
	return !inLibrary(frame)
}

// Describe returns what a source or a sink says that it reads or writes, if it tells.
func Describe(connector any) string {
	if v := reflect.ValueOf(connector); v.Kind() == reflect.Pointer && v.IsNil() {
		return ""
	} else if c, ok := connector.(interface{ Describe() string }); ok {
		return c.Describe()
	}
	return ""
}

// Calling returns the step with the name of the user's function f, or with a fault if that is
// a nil function. A plain nil stands for a step that has no function.
func (s Step) Calling(f any) Step {
	if f == nil {
		return s
	}
	v := reflect.ValueOf(f)
	if s.Err = NilFunc(v.IsNil()); s.Err != nil {
		return s
	}
	fn := runtime.FuncForPC(v.Pointer())
	frame := runtime.Frame{Function: fn.Name()}
	if frame.File, _ = fn.FileLine(fn.Entry()); !inLibrary(frame) && !closure.MatchString(frame.Function) {
		name := strings.NewReplacer("[...]", "", "-fm", "").Replace(frame.Function)
		s.About = name[strings.LastIndexByte(name, '.')+1:]
	}
	return s
}
