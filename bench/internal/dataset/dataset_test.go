package dataset

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tiny = 0.0002

func open(t *testing.T, workload string, shape Shape) *Set {
	t.Helper()
	set, err := Open(t.TempDir(), Spec{workload, shape, tiny})
	require.NoError(t, err)
	return set
}

func contents(t *testing.T, dir string) (all []string) {
	t.Helper()
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, f := range files {
		data, err := os.ReadFile(filepath.Join(dir, f.Name()))
		require.NoError(t, err)
		all = append(all, string(data))
	}
	return all
}

// checkLines checks a text output.
func checkLines(t *testing.T, set *Set, lines ...string) error {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "part-0"), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	return set.Answer.Check(dir)
}

func ints(t *testing.T, path string, column int) []int64 {
	t.Helper()
	f, err := file.OpenParquetFile(path, false)
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()
	r, err := f.RowGroup(0).Column(column)
	require.NoError(t, err)
	values := make([]int64, f.NumRows())
	_, n, err := r.(*file.Int64ColumnChunkReader).ReadBatch(f.NumRows(), values, nil, nil)
	require.NoError(t, err)
	return values[:n]
}

func TestDataIsSeeded(t *testing.T) {
	for _, workload := range Workloads {
		for _, shape := range Shapes(workload) {
			if shape == Files {
				continue
			}
			a, b := open(t, workload, shape), open(t, workload, shape)
			assert.Positive(t, a.Answer.Records, "%s %s", workload, shape)
			assert.Equal(t, a.Answer, b.Answer, "%s %s", workload, shape)
			assert.Equal(t, contents(t, a.Dir), contents(t, b.Dir), "%s %s", workload, shape)
		}
	}
}

func TestOpenUsesTheCacheAndRefusesBadSpecs(t *testing.T) {
	cache, spec := t.TempDir(), Spec{"groupby", Base, tiny}
	set, err := Open(cache, spec)
	require.NoError(t, err)
	marker := filepath.Join(set.Dir, "marker")
	require.NoError(t, os.WriteFile(marker, nil, 0o644))
	_, err = Open(cache, spec)
	require.NoError(t, err)
	assert.FileExists(t, marker)

	for _, bad := range []Spec{{"kmeans", Unicode, 1}, {"other", Base, 1}, {"groupby", Base, 0}, {"groupby", Base, math.NaN()}} {
		_, err = Open(cache, bad)
		assert.Error(t, err, "%v", bad)
	}
}

func TestParquetLayout(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.parquet")
	require.NoError(t, writeParquet(path, 122_881, intColumn("n", func(int) int64 { return 1 })))
	f, err := file.OpenParquetFile(path, false)
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()
	require.Equal(t, 2, f.NumRowGroups())
	assert.EqualValues(t, 122_880, f.RowGroup(0).NumRows())
	chunk, err := f.RowGroup(0).MetaData().ColumnChunk(0)
	require.NoError(t, err)
	assert.Equal(t, compress.Codecs.Snappy, chunk.Compression())
}

func TestZipfFollowsItsWeights(t *testing.T) {
	const draws = 200_000
	z, r := newZipf(4, 1), stream(0, 0)
	var shares [4]float64
	for range draws {
		shares[z.draw(r)] += 1.0 / draws
	}
	assert.InDeltaSlice(t, []float64{0.48, 0.24, 0.16, 0.12}, shares[:], 0.005)
}

func TestCheckWordCounts(t *testing.T) {
	for _, shape := range []Shape{Base, Few, Distinct, Unicode} {
		set, counts := open(t, "wordcount", shape), map[string]int{}
		for line := range strings.Lines(strings.Join(contents(t, set.Dir), "")) {
			words := strings.Fields(line)
			require.True(t, len(words) >= 5 && len(words) <= 15, line)
			for _, word := range words {
				counts[word]++
			}
		}
		var lines []string
		for word, n := range counts {
			lines = append(lines, fmt.Sprintf("%s\t%d", word, n))
		}
		require.NoError(t, checkLines(t, set, lines...), shape)
		assert.ErrorContains(t, checkLines(t, set, lines[1:]...), "records, want")
		assert.ErrorContains(t, checkLines(t, set, append(lines, lines[0])...), "records, want")
		lines[0] += "0"
		assert.ErrorContains(t, checkLines(t, set, lines...), "at least one is wrong")
	}
}

func TestCheckGroups(t *testing.T) {
	set := open(t, "groupby", Sparse)
	input := filepath.Join(set.Dir, "rows.parquet")
	var keys []int64
	counts, sums, values := map[int64]int64{}, map[int64]int64{}, ints(t, input, 1)
	for i, key := range ints(t, input, 0) {
		if counts[key]++; counts[key] == 1 {
			keys = append(keys, key)
		}
		sums[key] += values[i]
	}
	dir := t.TempDir()
	check := func(sumName string) error {
		require.NoError(t, writeParquet(filepath.Join(dir, "part-0.parquet"), len(keys),
			intColumn("key", func(i int) int64 { return keys[i] }),
			intColumn("count", func(i int) int64 { return counts[keys[i]] }),
			intColumn(sumName, func(i int) int64 { return sums[keys[i]] })))
		return set.Answer.Check(dir)
	}
	require.NoError(t, check("sum"))
	assert.ErrorContains(t, check("total"), `column "sum": missing`)

	// The grand total stays right.
	sums[keys[0]]++
	sums[keys[1]]--
	assert.ErrorContains(t, check("sum"), "at least one is wrong")

	require.NoError(t, os.WriteFile(filepath.Join(dir, "stray"), nil, 0o644))
	assert.ErrorContains(t, set.Answer.Check(dir), "neither a part-* shard nor hidden")
}

func TestCheckFloats(t *testing.T) {
	set := open(t, "kmeans", Base)
	lines := func(factor float64) (lines []string) {
		for c := range Clusters {
			var fields []string
			for _, x := range set.Answer.Floats[c*dimensions:][:dimensions] {
				fields = append(fields, fmt.Sprint(x*factor))
			}
			lines = append(lines, fmt.Sprintf("%d\t%s", c, strings.Join(fields, ",")))
		}
		return lines
	}
	require.NoError(t, checkLines(t, set, lines(1+1e-10)...))
	assert.ErrorContains(t, checkLines(t, set, lines(1+1e-8)...), "has the value")
	assert.ErrorContains(t, checkLines(t, set, lines(math.NaN())...), "has the value NaN")
	right := lines(1)
	assert.ErrorContains(t, checkLines(t, set, right[1:]...), "15 records, want 16")
	assert.ErrorContains(t, checkLines(t, set, append(right[1:], right[1])...), "key 1 comes twice")
}

func TestPageRankOfAChain(t *testing.T) {
	// Node 1 has no out-edge. The fixed point is 20/57 and 37/57.
	assert.InDeltaSlice(t, []float64{20.0 / 57, 37.0 / 57}, pageRank([]edge{{0, 1}}, []int32{0, 1}, 2), 1e-4)
}
