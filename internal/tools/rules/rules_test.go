package rules

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/millrace/millrace/"
	beam   = "github.com/apache/beam/"
)

// api is the sdk, the packages whose types it shows, and the values that it knows.
var api = []string{"sdk", "core/graph", "core/partitioning", "decimal"}

func withAPI(more ...string) []string { return slices.Concat(api, more) }

// formats is what the packages that read and write files may import.
var formats = withAPI("io/filesystem", "io/dataset", "internal/value/...", "internal/build/...", "internal/format/...", "internal/fileio", "internal/storage/...")

// layers says what each package may import of the module. A public package may also import
// internal ones. The first pattern that matches counts, and x/... is x and all below it.
var layers = []struct {
	pattern string
	may     []string
}{
	{"core/partitioning", nil},
	{"core/balance", nil},
	{"core/graph", []string{"core/partitioning"}},
	{"decimal", []string{"core/graph"}},
	{"sdk/sdktest", withAPI("runner/direct")},
	{"sdk/...", withAPI("core/...")},
	{"transforms/...", withAPI("transforms")},
	{"iteration", api},
	{"io/...", withAPI("io/filesystem", "io/where", "io/dataset", "sdk/window")},
	{"runner/runnertest", withAPI("sdk/...", "transforms/...", "iteration", "io/...")},
	{"runner/direct/...", []string{"core/...", "sdk"}},
	{"runner/adaptive/...", []string{"core/...", "sdk", "io/filesystem"}},
	{"runner/portable/...", []string{"core/...", "sdk", "decimal", "io/filesystem", "runner/portable/..."}},
	{"runner/observe", withAPI("runner/adaptive")},
	// The last two only with the tag beam: another test holds that.
	{"runner", withAPI("runner/direct", "runner/adaptive", "runner/observe", "runner/portable", "io/filesystem/s3")},
	{"examples/...", []string{"..."}},
	{"bench/...", []string{"..."}},
	{"cmd/...", []string{"..."}},
	{"docs/...", []string{"..."}},
	{"internal/anytable/...", withAPI("io/...", "internal/fileio", "internal/anytable/...")},
	{"internal/value/...", []string{"internal/value/..."}},
	{"internal/build/...", []string{"core/...", "internal/value/..."}},
	{"internal/engine/...", []string{"core/...", "io/filesystem", "internal/value/...", "internal/build", "internal/engine/..."}},
	{"internal/format/columnio/columntest", []string{"..."}},
	{"internal/format/textfile/texttest", []string{"..."}},
	{"internal/format/...", formats},
	{"internal/fileio", formats},
	{"internal/storage/...", formats},
	{"internal/testkit/...", []string{"..."}},
	{"internal/tools/...", nil},
}

// mayLinkBeam matches the packages that a program must opt in to.
var mayLinkBeam = []string{"runner/portable/...", "io/filesystem/beamfs", "bench/..."}

func matches(pkg string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		tree, isTree := strings.CutSuffix(pattern, "...")
		return pkg == pattern || isTree && strings.HasPrefix(pkg+"/", tree)
	})
}

func isInternal(pkg string) bool { return slices.Contains(strings.Split(pkg, "/"), "internal") }

// goTool runs the go command in the module's root, without cgo.
func goTool(t *testing.T, args ...string) string {
	tool, err := exec.LookPath("go")
	if err != nil {
		t.Skip("there is no go command")
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), tool, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Join("..", "..", ".."), append(os.Environ(), "CGO_ENABLED=0"), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}

// list gives a field of go list for each package, with the module's own paths cut short.
func list(t *testing.T, field string, flags ...string) map[string][]string {
	// Go caches a test's result by the files that the test itself has looked at.
	require.NoError(t, filepath.WalkDir(filepath.Join("..", "..", ".."), func(path string, d os.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.Name() == ".git":
			return filepath.SkipDir
		case filepath.Ext(path) == ".go":
			_, err = os.Stat(path)
		}
		return err
	}))
	packages := map[string][]string{}
	out := goTool(t, slices.Concat([]string{"list", "-f", `{{.ImportPath}} {{join .` + field + ` " "}}`}, flags, []string{"./..."})...)
	for line := range strings.Lines(out) {
		words := strings.Fields(line)
		packages[strings.TrimPrefix(words[0], module)] = words[1:]
	}
	require.Contains(t, packages, "sdk")
	return packages
}

// violations returns what is wrong with a package's imports.
func violations(pkg string, imports []string) (faults []string) {
	for _, layer := range layers {
		if !matches(pkg, layer.pattern) {
			continue
		}
		for _, path := range imports {
			if ours, ok := strings.CutPrefix(path, module); ok && (!isInternal(ours) || matches(pkg, "internal/...")) && !matches(ours, layer.may...) {
				faults = append(faults, pkg+" may not import "+ours)
			}
		}
		return faults
	}
	return []string{pkg + " has no place in the table of layers"}
}

func TestImports(t *testing.T) {
	for _, tags := range []string{"", "beam"} {
		for pkg, imports := range list(t, "Imports", "-tags="+tags) {
			assert.Empty(t, violations(pkg, imports))
		}
	}
}

func TestViolationsAreFound(t *testing.T) {
	assert.Equal(t, []string{"core/graph may not import sdk"}, violations("core/graph", []string{"fmt", module + "sdk", module + "internal/value/keys"}))
	assert.NotEmpty(t, violations("runner/adaptive/internal/stream", []string{module + "runner/direct"}))
	assert.NotEmpty(t, violations("io/csvio", []string{module + "io/textio"}))
	assert.NotEmpty(t, violations("sdkx", nil))
	assert.NotEmpty(t, violations("internal/ninth", nil))
	assert.NotEmpty(t, violations("internal/value/keys", []string{module + "internal/engine/state"}))
}

// An internal package must not be a way around the table.
func TestLinking(t *testing.T) {
	runners := []string{"runner/direct", "runner/adaptive", "runner/portable"}
	for pkg, deps := range list(t, "Deps") {
		for _, dep := range deps {
			ours := strings.TrimPrefix(dep, module)
			switch {
			case strings.HasPrefix(dep, beam) && !matches(pkg, mayLinkBeam...):
				t.Errorf("%s links %s", pkg, dep)
			case slices.Contains(runners, ours) && slices.Contains(runners, pkg):
				t.Errorf("%s links %s", pkg, ours)
			case ours == "sdk" && matches(pkg, "core/..."):
				t.Errorf("%s links sdk", pkg)
			default:
				continue
			}
			break
		}
	}
}

func TestWordCountIsPureGoWithoutBeam(t *testing.T) {
	deps := goTool(t, "list", "-deps", "./examples/wordcount")
	assert.Contains(t, deps, module+"runner/adaptive\n")
	assert.NotContains(t, deps, beam)
	goTool(t, "build", "-o", filepath.Join(t.TempDir(), "wordcount"), "./examples/wordcount")
}
