// Package mistyped must not compile. A test knows the numbers of its lines.
package mistyped

import "github.com/millrace/millrace/sdk"

var double func(int) int

func _(p *sdk.Pipeline) {
	words, numbers := sdk.Create(p, "a"), sdk.Create(p, 1)
	sdk.Map(numbers, double)
	sdk.Map(words, double)
	sdk.Join(sdk.AsKeys(words), sdk.AsKeys(numbers))
	_ = sdk.Collection[int](words)
}
