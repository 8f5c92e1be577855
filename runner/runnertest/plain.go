package runnertest

import "github.com/millrace/millrace/sdk"

// These helpers make inputs, and work out expected values in plain Go.

func of[T any](values ...T) []T { return values }

func kv[K, V any](k K, v V) sdk.KV[K, V] { return sdk.KV[K, V]{Key: k, Value: v} }

func pair[L, R any](l L, r R) sdk.Pair[L, R] { return sdk.Pair[L, R]{Left: l, Right: r} }

func some[T any](v T) sdk.Optional[T] { return sdk.Optional[T]{Value: v, OK: true} }

func identity[T any](v T) T { return v }

func add(a, b int) int { return a + b }

// upTo returns 0 to n-1.
func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// scrambled returns 0 to n-1 out of order, for any n that 7919 does not divide.
func scrambled(n int) []int { return mapped(upTo(n), func(i int) int { return i * 7919 % n }) }

func mapped[T, U any](values []T, f func(T) U) []U {
	out := make([]U, len(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return out
}

func filtered[T any](values []T, keep func(T) bool) (out []T) {
	for _, v := range values {
		if keep(v) {
			out = append(out, v)
		}
	}
	return out
}

func createPairs[K, V any](j *job, pairs ...sdk.KV[K, V]) sdk.Keyed[K, V] {
	return sdk.FromPairs(sdk.Create(j.p, pairs...))
}

// slot is one of a step's tasks.
type slot struct{ Index, Of int }

// slots gives each element with the task that saw it.
func slots[T any](c sdk.Collection[T]) sdk.Collection[sdk.Pair[T, slot]] {
	return sdk.Do(c, func(ctx *sdk.Context, v T, emit func(sdk.Pair[T, slot])) error {
		emit(pair(v, slot{ctx.Index(), ctx.Parallelism()}))
		return nil
	})
}
