// Package sdktest asserts on collections in tests.
//
// [Equal], [EqualPairs] and [EqualMap] run the collection's pipeline, on the
// strict direct runner unless [On] names another, and report the missing and the
// unexpected elements. Each call runs the whole pipeline, sinks included. To check
// many collections in one run, collect them and use [Diff].
//
// Elements are compared by their contents, unexported fields too. Pointers compare
// by what they point to, NaN equals NaN, 0.0 equals -0.0, times compare by their
// instant, and nil differs from empty. The values of an sdk.Group may come in any
// order, unless [InOrder] is given.
package sdktest
