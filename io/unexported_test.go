// Package io_test holds the rules that all formats share.
package io_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/io/arrowio"
	"github.com/millrace/millrace/io/csvio"
	"github.com/millrace/millrace/io/jsonio"
	"github.com/millrace/millrace/io/parquetio"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

func TestUnexportedFieldsAreNeverSilentlyLost(t *testing.T) {
	type row struct {
		ID    int64
		total float64
	}
	dir := t.TempDir()
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	require.NoError(t, os.WriteFile(in, nil, 0o600))
	for i, use := range []func(sdk.Collection[row]){
		func(c sdk.Collection[row]) { csvio.Write(c, out) },
		func(c sdk.Collection[row]) { jsonio.Write(c, out) },
		func(c sdk.Collection[row]) { parquetio.Write(c, out) },
		func(c sdk.Collection[row]) { arrowio.Write(c, out) },
		func(c sdk.Collection[row]) { csvio.Read[row](c.Pipeline(), in) },
		func(c sdk.Collection[row]) { jsonio.Read[row](c.Pipeline(), in) },
		func(c sdk.Collection[row]) { parquetio.Read[row](c.Pipeline(), in) },
		func(c sdk.Collection[row]) { arrowio.Read[row](c.Pipeline(), in) },
	} {
		p := sdk.NewPipeline()
		use(sdk.Create(p, row{1, 2.5}))
		_, err := p.Run(t.Context(), direct.New())
		assert.ErrorContains(t, err, "field total is unexported", i)
	}
}
