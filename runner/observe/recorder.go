package observe

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/millrace/millrace/runner/adaptive"
)

var (
	//go:embed page/style.css
	style string
	//go:embed page/draw.js
	drawScript string
	//go:embed page/graph.js
	graphScript string
	//go:embed page/charts.js
	chartsScript string
	//go:embed page/steps.js
	stepsScript string
	//go:embed page/live.js
	liveScript string
	//go:embed page/main.js
	mainScript string
)

// Recorder keeps a report of the latest run to start, and shows it as a page that needs
// no network. The page holds step names, error messages and the text of hot keys.
// Its methods can be called at any time, from any goroutine.
type Recorder struct {
	mu     sync.Mutex
	run    int64
	record record
	// ended is closed, and replaced, when a run ends.
	ended chan struct{}
}

// NewRecorder returns a recorder whose page has that title.
func NewRecorder(title string) *Recorder {
	return &Recorder{record: record{Version: recordVersion, Title: title, State: "waiting", Started: time.Now()}, ended: make(chan struct{})}
}

// Record is the function to give to adaptive.Observe.
func (r *Recorder) Record(e adaptive.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Kind == adaptive.RunStarted {
		r.run = e.Run
		r.record.start(e)
	} else if e.Run == r.run && r.record.State == "running" {
		if r.record.add(e); e.Kind == adaptive.RunFinished && r.ended != nil {
			close(r.ended)
			r.ended = make(chan struct{})
		}
	}
}

// data returns the record as JSON, in which "<" is escaped, so that it cannot end its element.
func (r *Recorder) data() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	data, _ := json.Marshal(&r.record) // it holds only strings and finite numbers
	return data
}

// page returns the whole page. Its policy lets no script run but its own.
func (r *Recorder) page(live bool) []byte {
	script := "\"use strict\";\n" + drawScript + graphScript + chartsScript + stepsScript + liveScript + mainScript
	sum := sha256.Sum256([]byte(script))
	return fmt.Appendf(nil, `<!doctype html>
<html lang="en" data-live="%t">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; script-src 'sha256-%s'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Millrace run</title>
<style>%s</style>
<main><noscript>This report needs JavaScript.</noscript></main>
<script id="record" type="application/json">%s</script>
<script>%s</script>
</html>
`, live, base64.StdEncoding.EncodeToString(sum[:]), style, r.data(), script)
}

// WriteFile writes the page to a local file, which appears whole or not at all.
func (r *Recorder) WriteFile(name string) error {
	if err := replaceFile(name, r.page(false)); err != nil {
		return fmt.Errorf("writing the report %s: %w", name, err)
	}
	return nil
}

func replaceFile(name string, data []byte) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	f, err := os.OpenFile(name+"."+rand.Text()[:8]+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// pushEvery is how often a live page is sent the record.
const pushEvery = 500 * time.Millisecond

// push sends the record as server-sent events, until the run ends. A tab that
// the browser has slowed down so gets the last one even if the process is gone by then.
func (r *Recorder) push(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for tick := time.Tick(pushEvery); ; {
		r.mu.Lock()
		ended, last := r.ended, r.record.State != "waiting" && r.record.State != "running"
		r.mu.Unlock()
		if _, err := fmt.Fprintf(w, "retry: 500\ndata: %s\n\n", r.data()); err != nil || http.NewResponseController(w).Flush() != nil || last {
			return
		}
		select {
		case <-tick:
		case <-ended:
		case <-req.Context().Done():
			return
		}
	}
}

// ServeHTTP serves the page at any path. The query "?data" gives its JSON. The page keeps
// itself up to date until the run ends, by a stream of events from the query "?events".
func (r *Recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if query := req.URL.Query(); query.Has("events") {
		r.push(w, req)
		return
	} else if query.Has("data") {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(r.data())
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(r.page(true))
}
