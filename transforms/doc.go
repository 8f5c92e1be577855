// Package transforms holds common aggregations, built from package sdk's public API.
//
// Most come three ways: [Sum] of a whole collection, [SumPerKey], and [SumFn], the
// sdk.CombineFn behind both. All combine partially before they shuffle.
package transforms
