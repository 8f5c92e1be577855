package csvio_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/io/csvio"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/sdktest"
	"github.com/millrace/millrace/sdk/window"
)

func TestWriteWindows(t *testing.T) {
	type numbered struct{ N int }
	p, dir := sdk.NewPipeline(), t.TempDir()
	in := sdktest.NewScript[numbered]().Add(time.Unix(1, 0), numbered{1}).Add(time.Unix(61, 0), numbered{2}).Read(p)
	csvio.WriteWindows(window.Into(in, window.Fixed(time.Minute)), dir)
	_, err := p.Run(t.Context(), direct.New())
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(dir, "part-19700101T000000.000Z-19700101T000100.000Z.csv"))
	require.NoError(t, err)
	assert.Equal(t, "N\n1\n", string(data))
}
