package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/sdk/sdktest"
)

const hosts = 150

// visits invents sessions, and the shuffled lines that they leave in a log. Pauses
// fall on both sides of the gap, zones vary, and one host is a busy robot.
func visits() (sessions []session, lines []string) {
	r := rand.New(rand.NewPCG(5, 6))
	for host := range hosts {
		now, count := time.Date(2026, 3, 1, 0, 0, r.IntN(86400), 0, time.UTC), 1+r.IntN(4)
		if host == 0 {
			count = 300
		}
		for range count {
			now = now.Add(time.Duration(1800+r.IntN(2)*r.IntN(9000)) * time.Second)
			s := session{Host: fmt.Sprintf("192.0.2.%d", host), Start: now, Hits: 1 + r.Int64N(9)}
			for i := range s.Hits {
				s.Exit = fmt.Sprintf("/%d/%d.html", i, r.IntN(50))
				if i == 0 {
					s.Entry = s.Exit
				} else {
					now = now.Add(time.Duration([]int{0, 7, 95, 1799}[r.IntN(4)]) * time.Second)
				}
				status, size := 200, r.Int64N(5000)
				if s.Bytes += size; r.IntN(10) == 0 {
					status, s.Errors = 404, s.Errors+1
				}
				stamp := now.In(time.FixedZone("", 3600*(r.IntN(9)-4))).Format(timeLayout)
				lines = append(lines, fmt.Sprintf(`%s - - [%s] "GET %s HTTP/1.1" %d %d`, s.Host, stamp, s.Exit, status, size))
			}
			s.End = now
			sessions = append(sessions, s)
		}
	}
	r.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return sessions, lines
}

func linesIn(t *testing.T, dir string) (lines []string) {
	shards, err := filepath.Glob(filepath.Join(dir, "part-*"))
	require.NoError(t, err)
	for _, shard := range shards {
		data, err := os.ReadFile(shard)
		require.NoError(t, err)
		lines = slices.AppendSeq(lines, strings.Lines(string(data)))
	}
	return lines
}

func TestFindsTheSessionsThatMadeTheLog(t *testing.T) {
	want, lines := visits()
	var seconds []float64
	for _, s := range want {
		seconds = append(seconds, s.End.Sub(s.Start).Seconds())
	}
	slices.Sort(seconds)
	input := t.TempDir()
	for i, part := range [][]string{lines[:1000], lines[1000:], {"garbage"}} {
		require.NoError(t, os.WriteFile(filepath.Join(input, fmt.Sprint("access.log.", i)), []byte(strings.Join(part, "\n")), 0o600))
	}
	for _, runner := range []string{"direct", "adaptive"} {
		t.Run(runner, func(t *testing.T) {
			var out strings.Builder
			output := t.TempDir()
			require.NoError(t, run(t.Context(), []string{"-input", input, "-output", output, "-runner", runner}, &out))
			var got []session
			for _, line := range linesIn(t, filepath.Join(output, "sessions")) {
				got = append(got, session{})
				require.NoError(t, json.Unmarshal([]byte(line), &got[len(got)-1]))
			}
			assert.Empty(t, sdktest.Diff(got, want))
			assert.Equal(t, []string{"it has no host, time and request\tgarbage\n"}, linesIn(t, filepath.Join(output, "rejects")))

			var count, distinct int
			var median, high float64
			_, err := fmt.Sscanf(out.String(), "sessions: %d\nhosts: about %d\nseconds: median %f, 95th percentile %f\nrejected lines: 1\n",
				&count, &distinct, &median, &high)
			require.NoError(t, err, out.String())
			assert.Equal(t, []int{len(want), hosts}, []int{count, distinct})
			assert.InEpsilon(t, seconds[(count-1)/2], median, 0.011)
			assert.InEpsilon(t, seconds[(count-1)*95/100], high, 0.011)
		})
	}
}

func TestParse(t *testing.T) {
	const start = `::1 - a user [01/Mar/2026:01:00:00 +0100] `
	at := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for rest, want := range map[string]hit{
		`"GET /a HTTP/1.1" 304 -`:                   {at, "/a", 304, 0},
		`"GET /\"b\" HTTP/1.1" 200 5 "-" "Browser"`: {at, `/\"b\"`, 200, 5},
		`"-" 408 0`: {at, "", 408, 0},
	} {
		host, got, err := parse(start + rest)
		require.NoError(t, err)
		assert.Equal(t, "::1", host)
		assert.Equal(t, want, got)
	}
	for _, line := range []string{"", start, start + `"GET /\`, start + `"GET /"`, start + `"GET /" 200`, `h - - [today] "GET /" 200 1`} {
		_, _, err := parse(line)
		assert.Error(t, err, line)
	}
}
