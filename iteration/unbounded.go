package iteration

// Unbounded makes a loop for [Run] whose feedback keeps flowing while data
// arrives. It has no rounds: an element that is fed back joins its [Variable] at
// once, with its timestamp and window, and every step keeps its state throughout.
// Bring data in with [Once] and out with [Output]. [Replay], [Last], [While],
// [Solution] and [MaxRounds] are build errors.
//
// The body may use windows, triggers, state and timers. Its watermark is that of
// its inputs, which does not wait for feedback. The loop ends when its inputs have
// and nothing more is fed back; only then does its global window expire. What
// the steps emit then reaches the outputs, but as feedback it is counted as late.
func Unbounded() Option { return func(s *settings) { s.unbounded, s.perRound = true, true } }
