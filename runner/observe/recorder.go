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
}

// NewRecorder returns a recorder whose page has that title.
func NewRecorder(title string) *Recorder {
	return &Recorder{record: record{Version: recordVersion, Title: title, State: "waiting"}}
}

// Record is the function to give to adaptive.Observe.
func (r *Recorder) Record(e adaptive.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Kind == adaptive.RunStarted {
		r.run = e.Run
		r.record.start(e)
	} else if e.Run == r.run && r.record.State == "running" {
		r.record.add(e)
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
	script := "\"use strict\";\n" + drawScript + graphScript + chartsScript + mainScript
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

// ServeHTTP serves the page at any path. It keeps itself up to date until the run
// ends, by asking the same path with the query "?data".
func (r *Recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if req.URL.Query().Has("data") {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(r.data())
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(r.page(true))
}
