package observe

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
)

// browse returns the text that a browser shows, having checked that the page raised no
// error and that no text became markup.
func browse(t *testing.T, url string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(),
		"--enable-logging=stderr", "--virtual-time-budget=5000", "--dump-dom", url,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // without which it does not start as root
	}
	var log strings.Builder
	cmd := exec.CommandContext(ctx, os.Getenv("MILLRACE_TEST_CHROMIUM"), args...)
	cmd.Stderr = &log
	dom, err := cmd.Output()
	require.NoError(t, err, log.String())
	assert.NotContains(t, log.String(), ":CONSOLE")
	shown := regexp.MustCompile(`(?s)<main>.*</main>`).FindString(string(dom))
	assert.Empty(t, regexp.MustCompile(`.{0,40}(<img|<script|NaN|undefined|Infinity|="-\d)`).FindAllString(shown, 5))
	return html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(shown, ""))
}

func TestPageInChromium(t *testing.T) {
	if os.Getenv("MILLRACE_TEST_CHROMIUM") == "" {
		t.Skip("set MILLRACE_TEST_CHROMIUM to a Chromium binary")
	}
	for _, c := range []struct {
		name     string
		pipeline *sdk.Pipeline
		option   adaptive.Option
		want     []string
	}{
		{"skew", skewed(), adaptive.Join(adaptive.PartitionedJoin), []string{
			"succeeded", "Hot key " + markup + " was split over 4 tasks", "Tasks before balancing", "hashBLOCKING60k rows", "1. " + markup,
		}},
		{"broadcast", skewed(), adaptive.Join(adaptive.BroadcastJoin), []string{"No key needed splitting", "inside stage 1", "not moved"}},
		{"rounds", looping(), adaptive.Attempts(2), []string{"ran 3 rounds", "feedback", "seen" + markup + "counter30", "</script>" + markup}},
		{"failure", looping(), adaptive.Attempts(1), []string{"The run failed", "</script>" + markup, "has run 1 round ", "not started"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, name := NewRecorder(markup), filepath.Join(t.TempDir(), "run.html")
			_, err := c.pipeline.Run(t.Context(), adaptive.New(adaptive.Parallelism(4), c.option, adaptive.Observe(r.Record)))
			require.Equal(t, c.name == "failure", err != nil, err)
			require.NoError(t, r.WriteFile(name))
			shown := browse(t, "file://"+filepath.ToSlash(name))
			for _, want := range c.want {
				assert.Contains(t, shown, want)
			}
		})
	}
	t.Run("live", func(t *testing.T) {
		// The run starts after the page has loaded, and goes on by some events at each look.
		var mu sync.Mutex
		r, rest := NewRecorder("live"), script(time.Second)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			r.ServeHTTP(w, req)
			for n := 0; n < 4 && len(rest) > 0; n, rest = n+1, rest[1:] {
				r.Record(rest[0])
			}
		}))
		defer server.Close()
		shown := browse(t, server.URL)
		assert.Contains(t, shown, "The run failed")
		assert.Contains(t, shown, "9,007,199,254,740,993")
	})
}
