// Package iteration makes loops part of a pipeline.
//
// [Repeat] and [Until] loop over one collection. [Workset] keeps a keyed solution
// set that rounds update in place. [Run] is the general form, with any number of
// variables, data inputs and outputs.
//
// A body is a function that builds steps once; the runner runs them in every round.
// It may use only collections that come in through its [Body]: a [Variable], or
// data from [Replay] or [Once]. Its collections leave through [Output] or [Last].
// It holds no source, sink or other loop. Breaking a rule is a build error.
//
// Round 0 always runs. The loop ends after a round that feeds nothing back, or
// whose criterion is empty, or at its cap; sdk.Result.Loops tells which.
//
// # Per-round and all-round
//
// A per-round step starts afresh in each round. Repeat, Until and Workset are
// per-round, and so are the steps in [ForEachRound] or after the [PerRound] option.
// Other steps in Run are all-round, and keep their state:
//
//   - sdk.DoTask is set up once, and its EndLoop is called after the last round.
//   - A combine, group or sort gives, in each round, its result over all rounds so far.
//   - An inner join or a cross gives each pair once, in the round in which its later
//     half arrives. Other joins cannot be all-round.
package iteration
