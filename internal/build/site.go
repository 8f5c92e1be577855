package build

import (
	"runtime"
	"strconv"
	"strings"
)

const module = "github.com/millrace/millrace/"

var libraryTrees = []string{"sdk", "transforms", "iteration", "io", "internal", "runner/portable/xlang"}

// Site returns the file and line of the innermost caller outside the library.
func Site() string {
	var pcs [32]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for {
		f, more := frames.Next()
		if !more || !inLibrary(f) {
			return f.File + ":" + strconv.Itoa(f.Line)
		}
	}
}

func inLibrary(f runtime.Frame) bool {
	rest, ours := strings.CutPrefix(f.Function, module)
	if !ours || strings.HasSuffix(f.File, "_test.go") {
		return false
	}
	for _, tree := range libraryTrees {
		if strings.HasPrefix(rest, tree+".") || strings.HasPrefix(rest, tree+"/") {
			return true
		}
	}
	return false
}
