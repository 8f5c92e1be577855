package docs

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/millrace/millrace/"

var packages = strings.Fields(strings.ReplaceAll(`context database/sql fmt log os path/filepath reflect slices strings testing time
	github.com/twmb/franz-go/pkg/kgo github.com/twmb/franz-go/pkg/kmsg @core/graph @sdk @sdk/sdktest @sdk/window @decimal @iteration
	@transforms @transforms/join @transforms/order @transforms/over @runner/adaptive @runner/portable @runner/portable/xlang
	@io/textio @io/csvio @io/jsonio @io/parquetio @io/persistent @io/where @io/dataset @io/sqlio @io/kafkaio`, "@", module))

// servers has the variable that names the server of each package that needs one.
var servers = map[string]string{"kafkaio.": "MILLRACE_TEST_KAFKA", "sqlio.": "MILLRACE_TEST_POSTGRES", "xlang.": "MILLRACE_TEST_EXPANSION"}

var (
	sample   = regexp.MustCompile("(?s)(?:```sql\n([^`]*)```\n\n)?```go\n(.*?)```")
	imported = regexp.MustCompile(`(?m)^import .*$`)
	declared = regexp.MustCompile(`(?m)^\t?(\w[\w, ]*) :=`)
	given    = regexp.MustCompile(`(?s)func page_(\w+)\(p \*sdk.Pipeline\) \{\n(.*?)\n\}\n`)
	claimed  = regexp.MustCompile(`// result is an (.*)\.\n`)
)

// using makes use of the variables that some code declares at a depth of so many tabs, and checks its error.
func using(code string, depth int) string {
	for _, match := range declared.FindAllStringSubmatch(code, -1) {
		for name := range strings.SplitSeq(match[1], ", ") {
			if strings.Count(match[0], "\t") != depth {
				continue
			} else if name == "err" {
				code += "\nmust(err)"
			}
			code += "\n_ = " + name
		}
	}
	return code + "\n"
}

// complete makes a function of a sample, which runs it. A recipe must also have the type that it claims, and its SQL's result.
func complete(prologue, query, code string) string {
	code = imported.ReplaceAllString(code, "")
	code = strings.NewReplacer(`"localhost:9092"`, `os.Getenv("MILLRACE_TEST_KAFKA")`, `"localhost:8097"`, `os.Getenv("MILLRACE_TEST_EXPANSION")`).Replace(code)
	end := "run(p)"
	if query != "" {
		claim := claimed.FindStringSubmatch(code)[1]
		end = fmt.Sprintf("sameAs(%q, %s(result))", query, claim)
		if strings.HasPrefix(claim, "sdk.Keyed") {
			end = fmt.Sprintf("sameAs(%q, sdk.Pairs(%s(result)))", query, claim)
		}
	}
	return fmt.Sprintf("func(p *sdk.Pipeline) {\n%s{\n%s%s\n}\n}", using(prologue, 1), using(code, 0), end)
}

// compile builds a program as if it were in this module.
func compile(t *testing.T, source string) string {
	dir := t.TempDir()
	file, overlay, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "samples.exe")
	replacing, err := json.Marshal(map[string]map[string]string{"Replace": {"samples/main.go": file}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, []byte(source), 0o600))
	require.NoError(t, os.WriteFile(overlay, replacing, 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlay, "-gcflags=-N -l", "-ldflags=-s -w", "-o", program, "./samples").CombinedOutput()
	require.NoError(t, err, string(out))
	return program
}

func runIn(t *testing.T, dir, program string, arguments ...string) {
	cmd := exec.CommandContext(t.Context(), program, arguments...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
}

// Whole programs have tests of their own.
func TestSamplesRun(t *testing.T) {
	data, err := os.ReadFile("testdata/given.go")
	require.NoError(t, err)
	_, source, _ := strings.Cut(string(data), "package main\n")
	prologues, codes := map[string]string{}, map[string]string{}
	for _, match := range given.FindAllStringSubmatch(source, -1) {
		prologues[strings.ReplaceAll(match[1], "_", "-")+".md"] = match[2]
	}
	var functions []string
	for page, text := range pages(t) {
		for i, match := range sample.FindAllStringSubmatch(text, -1) {
			if name := fmt.Sprint(filepath.Base(page), "-", i+1); !strings.HasPrefix(match[2], "package ") {
				codes[name], functions = match[2], append(functions, fmt.Sprintf("%q: %s,\n", name, complete(prologues[page], match[1], match[2])))
			} else {
				assert.Contains(t, []string{"tutorial.md", "../README.md"}, page)
			}
		}
	}
	slices.Sort(functions) // so that the build is cached
	source = given.ReplaceAllString(source, "") + "var samples = map[string]func(*sdk.Pipeline){\n" + strings.Join(functions, "") + "}\n"
	imports := "import _ \"modernc.org/sqlite\"\nimport _ \"github.com/jackc/pgx/v5/stdlib\"\n"
	for _, pkg := range packages {
		if regexp.MustCompile(`\b` + path.Base(pkg) + `\.[A-Z]`).MatchString(source) {
			imports += fmt.Sprintf("import %q\n", pkg)
		}
	}
	program := compile(t, "package main\n"+imports+source)
	require.Greater(t, len(codes), 40)
	for name, code := range codes {
		t.Run(name, func(t *testing.T) {
			for pkg, variable := range servers {
				if strings.Contains(code, pkg) && os.Getenv(variable) == "" {
					t.Skip("set " + variable + " to its server")
				}
			}
			runIn(t, t.TempDir(), program, name)
		})
	}
}

func TestTheFirstProgram(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "in.txt"), []byte("b a b\n"), 0o600))
	runIn(t, dir, compile(t, sample.FindStringSubmatch(pages(t)["../README.md"])[2]), "-report", "run.html", "-parallelism", "1")
	counts, err := os.ReadFile(filepath.Join(dir, "counts", "part-00000.csv"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"Key,Value", "a,1", "b,2"}, strings.Fields(string(counts)))
	assert.FileExists(t, filepath.Join(dir, "run.html"))
}
