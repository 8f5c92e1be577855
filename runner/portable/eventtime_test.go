package portable_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/millrace/millrace/runner/portable"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/window"
)

func TestStreamStepsAreRefusedByName(t *testing.T) {
	p := sdk.NewPipeline()
	ticks := window.Timestamps(sdk.Ticker(p, time.Second), time.Time.UTC)
	window.SplitLate(window.Into(ticks, window.Fixed(time.Hour).Offset(time.Minute)))
	_, err := p.Run(t.Context(), portable.New())
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	for _, step := range []string{"Ticker", "Timestamps", "Window", "SplitLate"} {
		assert.ErrorContains(t, err, `step "`+step+`"`)
	}
}
