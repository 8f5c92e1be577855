package main

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/balance"
)

const threeKeys = `{"name":"sum","min_parallelism":2,"max_parallelism":2,"inputs":[{"bytes":[[2,4,2]],"inter_key_correlated":true,"intra_key_correlated":true}]}`

func command(stdin string, args ...string) (status int, lines []string, stderr string) {
	var out, errs strings.Builder
	status = run(args, strings.NewReader(stdin), &out, &errs)
	return status, slices.Collect(strings.Lines(out.String())), errs.String()
}

func TestPlans(t *testing.T) {
	status, lines, _ := command(threeKeys)
	assert.Zero(t, status)
	require.Len(t, lines, 1)
	assert.JSONEq(t, `{"name":"sum","tasks":[
		[[{"partitions":[0,0],"subpartitions":[0,1]}]],
		[[{"partitions":[0,0],"subpartitions":[2,2]}]]]}`, lines[0])

	status, lines, _ = command(threeKeys+"\r\n", "-refine")
	assert.Zero(t, status)
	require.Len(t, lines, 1)
	assert.JSONEq(t, `{"name":"sum","tasks":[
		[[{"partitions":[0,0],"subpartitions":[1,1]}]],
		[[{"partitions":[0,0],"subpartitions":[0,0]},{"partitions":[0,0],"subpartitions":[2,2]}]]]}`, lines[0])
}

func TestAnEmptyListIsNotNull(t *testing.T) {
	_, lines, _ := command(`{"parallelism":2,"inputs":[{"bytes":[[1],[1]],"intra_key_correlated":true}]}`)
	require.Len(t, lines, 1)
	assert.JSONEq(t, `{"name":"","tasks":[[[{"partitions":[0,1],"subpartitions":[0,0]}]],[[]]]}`, lines[0])
}

func TestACaseWithoutAPlan(t *testing.T) {
	status, lines, stderr := command(`{"name":"x","inputs":[{"bytes":[[-1]]}]}`)
	assert.Zero(t, status)
	assert.Empty(t, stderr)
	require.Len(t, lines, 1)
	assert.JSONEq(t, `{"name":"x","error":"line 1: balance: input 0: partition 0, subpartition 0: size -1 is negative"}`, lines[0])
}

func TestMalformedLines(t *testing.T) {
	for _, bad := range []string{
		`{"name":`, `null`, `[]`, `{}`, "\xff\x00", threeKeys + "}", strings.Repeat("[", 20000),
		`{"inputs":7}`, `{"inputs":[{"bytes":[[null]]}]}`, `{"inputs":[{"bytes":[[1.5]]}]}`,
		`{"inputs":[{"bytes":[[9223372036854775808]]}]}`,
	} {
		status, lines, stderr := command(threeKeys + "\n\n" + bad + "\n" + threeKeys + "\n")
		assert.Equal(t, 1, status, bad)
		assert.Equal(t, "balance: malformed lines: 1 of 4\n", stderr, bad)
		require.Len(t, lines, 3, bad)
		var a answer
		require.NoError(t, json.Unmarshal([]byte(lines[1]), &a))
		assert.Contains(t, a.Error, "line 3: not a case", bad)
		assert.Equal(t, lines[0], lines[2], bad)
	}
}

func TestUsage(t *testing.T) {
	for arg, want := range map[string]int{"-h": 0, "-unknown": 2, "cases.jsonl": 2} {
		status, lines, stderr := command(threeKeys, arg)
		assert.Equal(t, want, status, arg)
		assert.Empty(t, lines, arg)
		assert.NotEmpty(t, stderr, arg)
	}
}

func TestStreamFailures(t *testing.T) {
	err := answerAll(strings.NewReader("\n"+threeKeys), io.Discard, balance.Compute, 50)
	assert.EqualError(t, err, "line 2: longer than 50 bytes")

	assert.ErrorIs(t, answerAll(iotest.ErrReader(fs.ErrClosed), io.Discard, balance.Compute, maxLine), fs.ErrClosed)

	r, w := io.Pipe()
	require.NoError(t, r.Close())
	assert.ErrorIs(t, answerAll(strings.NewReader(threeKeys), w, balance.Compute, maxLine), io.ErrClosedPipe)
}

func TestAnswersInFlinksForm(t *testing.T) {
	text, err := os.ReadFile("../../../shared/balancer/flink-cases.jsonl")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("Flink's recorded answers are not present: ", err)
	}
	require.NoError(t, err)
	status, lines, _ := command(string(text))
	assert.Zero(t, status)
	cases := slices.Collect(strings.Lines(string(text)))
	require.Len(t, lines, len(cases))

	type rawAnswer struct {
		Name, Error string
		Tasks       json.RawMessage
	}
	var differ []string
	for i, line := range cases {
		var got rawAnswer
		var want struct {
			Name  string
			Flink rawAnswer
		}
		require.NoError(t, json.Unmarshal([]byte(lines[i]), &got))
		require.NoError(t, json.Unmarshal([]byte(line), &want))
		assert.Equal(t, want.Name, got.Name)
		assert.Equal(t, want.Flink.Error == "", got.Error == "", want.Name)
		if !slices.Equal(got.Tasks, want.Flink.Tasks) {
			differ = append(differ, want.Name[:3])
		}
	}
	assert.Equal(t, []string{"004", "081", "120", "233", "251", "261", "266", "267", "268", "297"}, differ,
		"only Flink's invalid plans may differ")
}
