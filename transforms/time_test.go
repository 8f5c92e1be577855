package transforms_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/sdktest"
	"github.com/millrace/millrace/sdk/window"
	"github.com/millrace/millrace/transforms"
)

// A step that holds elements back would give them another element's time.
func TestHoldingStepsNeverMixWindows(t *testing.T) {
	type ints = sdk.Collection[int]
	timed := func() ints {
		return window.Timestamps(sdk.Create(sdk.NewPipeline(), 1, 2, 3), func(v int) time.Time { return time.Unix(int64(v), 0) })
	}
	for name, step := range map[string]func(ints) ints{
		"batch": func(c ints) ints { return sdk.FlatMap(transforms.Batch(c, 2), slices.Values) },
		"call": func(c ints) ints {
			return transforms.Call(c, func(_ context.Context, v int) (int, error) { return v, nil })
		},
	} {
		sdktest.Equal(t, step(timed()), []int{1, 2, 3})
		_, err := step(window.Into(timed(), window.Fixed(time.Second))).Pipeline().Graph()
		assert.ErrorContains(t, err, "cannot run on windowed or unbounded data", name)
		_, err = window.Into(step(timed()), window.Fixed(time.Second)).Pipeline().Graph()
		assert.ErrorContains(t, err, "no timestamps", name)
	}
}
