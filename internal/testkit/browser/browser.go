// Package browser opens pages in a real Chromium, for tests.
package browser

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Tab is one of a browser whose window is that of a small laptop. It speaks the DevTools protocol over pipes.
type Tab struct {
	t        *testing.T
	to, from *os.File
	answers  *bufio.Reader
	serial   int
	session  string
}

// Start starts a browser for the length of a test, or skips the test if none is named.
func Start(t *testing.T) *Tab {
	t.Helper()
	program := os.Getenv("MILLRACE_TEST_CHROMIUM")
	if program == "" {
		t.Skip("set MILLRACE_TEST_CHROMIUM to a Chromium binary")
	}
	profile, err := os.MkdirTemp("", "chromium-")
	require.NoError(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // without which it does not start as root
	}
	commands, to, err := os.Pipe()
	require.NoError(t, err)
	from, answers, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.ExtraFiles, cmd.Cancel, cmd.WaitDelay = []*os.File{commands, answers}, to.Close, 10*time.Second
	require.NoError(t, cmd.Start())
	_, _ = commands.Close(), answers.Close()
	t.Cleanup(func() { _, _, _ = cmd.Wait(), from.Close(), os.RemoveAll(profile) })

	tab := &Tab{t: t, to: to, from: from, answers: bufio.NewReader(from)}
	var made struct{ TargetID, SessionID string }
	tab.call("Target.createTarget", map[string]any{"url": "about:blank"}, &made)
	tab.call("Target.attachToTarget", map[string]any{"targetId": made.TargetID, "flatten": true}, &made)
	tab.session = made.SessionID
	tab.call("Runtime.enable", nil, nil)
	tab.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": 1366, "height": 650, "deviceScaleFactor": 1, "mobile": false}, nil)
	return tab
}

// call fails the test if the page has thrown an exception meanwhile.
func (b *Tab) call(method string, params map[string]any, result any) {
	b.t.Helper()
	b.serial++
	request, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
		Session string         `json:"sessionId,omitempty"`
	}{b.serial, method, params, b.session})
	require.NoError(b.t, err)
	_, err = b.to.Write(append(request, 0))
	require.NoError(b.t, err)
	require.NoError(b.t, b.from.SetReadDeadline(time.Now().Add(3*time.Minute)))
	for {
		data, err := b.answers.ReadBytes(0)
		require.NoError(b.t, err, method)
		var m struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
		}
		require.NoError(b.t, json.Unmarshal(data[:len(data)-1], &m))
		require.True(b.t, m.Method != "Runtime.exceptionThrown" && m.Error == nil && !strings.Contains(string(m.Result), `"exceptionDetails"`), "%s", data)
		if m.ID == b.serial {
			if result != nil {
				require.NoError(b.t, json.Unmarshal(m.Result, result))
			}
			return
		}
	}
}

// Open shows a URL or a file, and waits until the report is drawn.
func (b *Tab) Open(address string) {
	b.t.Helper()
	if !strings.Contains(address, "://") {
		address = "file://" + filepath.ToSlash(address)
	}
	b.Eval(`document.body.replaceChildren()`)
	b.call("Page.navigate", map[string]any{"url": address}, nil)
	b.Await(`document.querySelector("header")`)
}

// Eval returns the value of some JavaScript, as text.
func (b *Tab) Eval(script string) string {
	b.t.Helper()
	var answer struct {
		Result struct{ Value json.RawMessage }
	}
	b.call("Runtime.evaluate", map[string]any{"expression": script, "returnByValue": true}, &answer)
	text := string(answer.Result.Value)
	_ = json.Unmarshal(answer.Result.Value, &text) // any other value stays JSON
	return text
}

// Await waits until a condition in JavaScript holds.
func (b *Tab) Await(condition string) {
	b.t.Helper()
	for end := time.Now().Add(2 * time.Minute); b.Eval("Boolean("+condition+")") != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			require.FailNow(b.t, "never came true: "+condition, b.Eval("document.body.innerText"))
		}
	}
}

// Text returns that of the whole page, having checked that none became markup and no figure is broken.
func (b *Tab) Text() string {
	b.t.Helper()
	assert.NotRegexp(b.t, `<img|<script|NaN|undefined|Infinity|="-\d`, b.Eval(`document.querySelector("main").innerHTML`))
	return b.Eval(`document.querySelector("main").textContent`)
}

// FirstScreen returns the headings and paragraphs that can be read without scrolling, a line each.
func (b *Tab) FirstScreen() string {
	b.t.Helper()
	return b.Eval(`[...document.querySelectorAll("h2, p")].filter(e => e.getBoundingClientRect().bottom <= innerHeight).map(e => e.textContent).join("\n")`)
}

// Dark switches to the dark colours.
func (b *Tab) Dark() {
	b.t.Helper()
	b.call("Emulation.setEmulatedMedia", map[string]any{"features": []any{map[string]any{"name": "prefers-color-scheme", "value": "dark"}}}, nil)
}
