package observe

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testkit/browser"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/window"
	"github.com/millrace/millrace/transforms"
)

func TestARunningStreamShows(t *testing.T) {
	p, seconds := sdk.NewPipeline(), make(chan int64, 2)
	stamped := window.Timestamps(sdk.FromChannel(p, seconds).Named(`a "source"`), func(s int64) time.Time { return time.Unix(s, 0) })
	sdk.Collect(transforms.Sum(window.Into(stamped, window.Fixed(time.Minute), window.DropLate())))
	var metrics Metrics
	page, scraped := filepath.Join(t.TempDir(), "run.html"), httptest.NewRecorder()
	recorder, late, end := NewRecorder("stream"), sync.OnceFunc(func() { seconds <- 1 }), sync.Once{}
	seconds <- 600
	_, err := p.Run(t.Context(), adaptive.New(adaptive.Parallelism(1), adaptive.Observe(func(e adaptive.Event) {
		metrics.Record(e)
		if recorder.Record(e); e.Stream == nil || e.Stream.Watermark < 500_000 {
			return
		} else if late(); e.Stream.Late > 0 {
			end.Do(func() {
				metrics.ServeHTTP(scraped, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
				assert.NoError(t, recorder.WriteFile(page))
				assert.Contains(t, new(streamRates).summary(e.Stream), "1 late")
				close(seconds)
			})
		}
	})))
	require.NoError(t, err)
	for _, want := range []string{"millrace_stream_late_total 1\n", "millrace_stream_watermark_seconds ", `millrace_stream_stage_rows_total{step="a \"source\""}`} {
		assert.Contains(t, scraped.Body.String(), want)
	}
	if os.Getenv("MILLRACE_TEST_CHROMIUM") != "" {
		tab := browser.Start(t)
		tab.Open(page)
		assert.Regexp(t, `unfinished.*The stream.*Watermark1970-01-01 00:.*Late1`, tab.Text())
		assert.Empty(t, tab.Eval(illegible))
	}
}
