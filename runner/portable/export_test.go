package portable_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/millrace/millrace/io/textio"
	"github.com/millrace/millrace/iteration"
	"github.com/millrace/millrace/runner/portable"
	"github.com/millrace/millrace/sdk"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func export(t *testing.T, format portable.Format, options ...portable.Option) []byte {
	p, out := sdk.NewPipeline(), filepath.Join(t.TempDir(), "out")
	lines := sdk.Create(p, "a b", "b").Named("Lines")
	longest := sdk.Apply(lines, "Analyse", func(lines sdk.Collection[string]) sdk.Collection[string] {
		words := sdk.Apply(lines, "Tokenise", func(c sdk.Collection[string]) sdk.Collection[string] {
			return sdk.Map(sdk.FlatMap(c, strings.FieldsSeq).Named("Split"), strings.ToLower).Named("Lower")
		})
		return sdk.KeyBy(words, func(w string) int { return len(w) }).Reduce(func(a, b string) string { return max(a, b) }).Named("Last of each length").Values()
	})
	side := sdk.AsList(lines)
	marked := sdk.Do(longest, func(ctx *sdk.Context, w string, emit func(string)) error { emit(w + side.Get(ctx)[0]); return nil }, side).Named("Mark")
	textio.Write(iteration.Repeat(marked, 2, func(_ *iteration.Body, c sdk.Collection[string]) sdk.Collection[string] {
		return sdk.Map(c, strings.ToUpper).Named("Upper")
	}), out).Named("Save")
	g, err := p.Graph()
	require.NoError(t, err)
	data, err := portable.New(append(options, portable.Parallelism(1))...).Export(t.Context(), g, format)
	require.NoError(t, err)
	left, _ := os.ReadDir(filepath.Dir(out))
	assert.Empty(t, left, "no sink has begun")
	return data
}

var exportedSteps = []string{
	"Lines", "Analyse", "Analyse/Tokenise", "Analyse/Tokenise/Split", "Analyse/Tokenise/Lower", "Analyse/Last of each length", "Mark", "Repeat/Upper", "Save",
}

func parse(t *testing.T, data []byte) *pipepb.Pipeline {
	p := new(pipepb.Pipeline)
	require.NoError(t, proto.Unmarshal(data, p))
	return p
}

func TestExport(t *testing.T) {
	p, fromJSON := parse(t, export(t, portable.Binary)), new(pipepb.Pipeline)
	require.NoError(t, protojson.Unmarshal(export(t, portable.JSON), fromJSON))
	assert.True(t, proto.Equal(p, fromJSON))

	var tree strings.Builder
	var names []string
	var walk func(ids []string, depth int)
	walk = func(ids []string, depth int) {
		for _, id := range ids {
			x := p.Components.Transforms[id]
			names = append(names, x.UniqueName)
			fmt.Fprintln(&tree, strings.Repeat("  ", depth)+strings.TrimSpace(fmt.Sprintf("%s: %d in, %d out %s", x.UniqueName, len(x.Inputs), len(x.Outputs), x.GetSpec().GetUrn())))
			walk(x.Subtransforms, depth+1)
		}
	}
	require.Len(t, p.RootTransformIds, 1)
	walk(p.Components.Transforms[p.RootTransformIds[0]].Subtransforms, 0)
	assert.Subset(t, names, exportedSteps)
	const golden = "testdata/export.golden"
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(tree.String()), 0o666))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), tree.String())
}

func TestDockerEnvironment(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	for image, want := range map[string]string{"": "^apache/beam_go_sdk:2", "example/worker:1": "^example/worker:1$"} {
		env := parse(t, export(t, portable.Binary, portable.Docker(image))).Components.Environments["millrace"]
		assert.Equal(t, "beam:env:docker:v1", env.Urn)
		docker, file := new(pipepb.DockerPayload), new(pipepb.ArtifactFilePayload)
		require.NoError(t, proto.Unmarshal(env.Payload, docker))
		assert.Regexp(t, want, docker.ContainerImage)
		require.Len(t, env.Dependencies, 1)
		assert.Equal(t, "beam:artifact:role:go_worker_binary:v1", env.Dependencies[0].RoleUrn)
		require.NoError(t, proto.Unmarshal(env.Dependencies[0].TypePayload, file))
		assert.Equal(t, self, file.Path)
	}
}

func TestPythonReadsExport(t *testing.T) {
	python, dir := peer(t, "MILLRACE_TEST_PYTHON"), t.TempDir()
	for name, format := range map[string]portable.Format{"p.pb": portable.Binary, "p.json": portable.JSON} {
		file := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(file, export(t, format), 0o666))
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), python, "-B", "testdata/render.py", file, file+".dot")
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		require.NoError(t, err, stderr.String())
		assert.Subset(t, strings.Split(string(out), "\n"), exportedSteps)
		drawing, err := os.ReadFile(file + ".dot")
		require.NoError(t, err)
		for _, label := range []string{"Analyse", "Mark", "Repeat", "Save"} {
			assert.Contains(t, string(drawing), label)
		}
	}
}
