// Package approx estimates distinct counts and quantiles in one pass and little
// memory, with HyperLogLog and DDSketch.
//
// An estimate depends only on the values: not on their order, the runner or the
// number of tasks. Each aggregation comes three ways, as in package transforms:
// of a whole collection, per key, and as an sdk.CombineFn.
//
// The sketches link Protocol Buffers, which is why they have their own package.
package approx
