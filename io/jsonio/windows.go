package jsonio

import (
	"io"

	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/window"
)

// WriteWindows is [Write] with a file for each window, named and published as by textio.WriteWindows.
func WriteWindows[T any](c sdk.Collection[T], dir string, opts ...WriteOption) sdk.Step {
	_, err := newRowEncoder[T](io.Discard)
	failIf(c.Pipeline(), err)
	sink := fileio.NewSink(dir, ".jsonl", newWriteConfig(opts).compression, func(w io.Writer) (fileio.Encoder[T], error) {
		return newRowEncoder[T](w)
	})
	return window.Write[T, fileio.WindowReceipt](c, sink.ByWindow())
}
