package docs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestTutorial types each command into one shell, and saves each Go file under the name that comes
// before it. Each line of a block of output must have been printed by the commands above it, though
// with any spacing, and anything for an ellipsis.
func TestTutorial(t *testing.T) {
	clone := os.Getenv("MILLRACE_TEST_CLONE")
	if clone == "" {
		t.Skip("set MILLRACE_TEST_CLONE to a clone that has the branch main; this needs pip, Java and Maven")
	}
	const divider = "=== the end of a block ==="
	text := strings.Replace(pages(t)["tutorial.md"], "/path/to/clone", clone, 1)
	script, expected := "set -e\ntrap '\"$MILLRACE/scripts/flink.sh\" stop' EXIT\n", [][]string{}
	for _, block := range regexp.MustCompile("(?s)(?:`(\\w+\\.go)`:\n\n)?```(\\w+)\n(.*?)```").FindAllStringSubmatch(text, -1) {
		switch name, language, body := block[1], block[2], block[3]; language {
		case "go":
			require.NotEmpty(t, name, body)
			script += fmt.Sprintf("cat >%s <<'END'\n%sEND\n", name, body)
		case "sh":
			script, expected = script+body+"echo '"+divider+"'\n", append(expected, nil)
		default:
			expected[len(expected)-1] = strings.Split(strings.TrimSpace(body), "\n")
		}
	}
	cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	t.Log(string(out))
	for i, printed := range strings.Split(string(out), divider)[:len(expected)] {
		for _, line := range expected[i] {
			assert.Regexp(t, strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")), "…", ".*"), regexp.MustCompile(`[ \t]+`).ReplaceAllString(printed, " "))
		}
	}
	assert.FileExists(t, filepath.Join(cmd.Dir, "delays", "run.html"))
}
