package csvio

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/internal/textfile"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

type sale struct {
	Date     time.Time
	Region   string
	Product  string
	Quantity int64
	Price    float64
	Paid     bool
}

func day(y int, m time.Month, d int) time.Time { return time.Date(y, m, d, 0, 0, 0, 0, time.UTC) }

func save(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "in.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// each hands every batch of a source to use, in order.
func each[T any](source sdk.Source[T, Split], hint int, use func([]T)) error {
	ctx := context.Background()
	splits, err := source.Splits(ctx, hint)
	if err != nil {
		return err
	}
	reader, err := source.Open(ctx, sdk.TaskInfo{})
	for i := 0; i < len(splits) && err == nil; i++ {
		var r sdk.SplitReader[T]
		if r, err = reader.OpenSplit(ctx, splits[i]); err != nil {
			return err
		}
		var batch []T
		for batch, err = r.Next(); err == nil; batch, err = r.Next() {
			use(batch)
		}
		if closeErr := r.Close(); err == io.EOF { //nolint:errorlint // only the bare one is the end
			err = closeErr
		}
	}
	return err
}

func drain[T any](source sdk.Source[T, Split]) (all []T, err error) {
	err = each(source, 2, func(batch []T) { all = append(all, batch...) })
	return all, err
}

func read[T any](t testing.TB, text string, opts ...ReadOption) ([]T, error) {
	return drain[T](NewSource[T](save(t, text), opts...))
}

func mustRead[T any](t *testing.T, text string, opts ...ReadOption) []T {
	t.Helper()
	rows, err := read[T](t, text, opts...)
	require.NoError(t, err)
	return rows
}

func readLenient[T any](path string, opts ...ReadOption) (rows []T, rejects []Reject, err error) {
	all, err := drain[textfile.Outcome[T, Reject]](lenientSource[T]{NewSource[T](path, opts...)})
	for _, o := range all {
		if o.Reject != nil {
			rejects = append(rejects, *o.Reject)
		} else {
			rows = append(rows, o.Row)
		}
	}
	return rows, rejects, err
}

func readRecords(pattern string, opts ...ReadOption) ([]arrow.Record, error) {
	return drain[arrow.Record](batchSource{fileio.NewInput(pattern), newReadConfig(opts)})
}

func run(t *testing.T, build func(p *sdk.Pipeline)) error {
	p := sdk.NewPipeline()
	build(p)
	_, err := p.Run(t.Context(), direct.New())
	return err
}
