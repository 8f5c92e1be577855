// Package runnertest is the conformance suite for runners, open to anyone's.
//
// Call [Run] from a test. Each case is one pipeline, run once, that packs related
// checks; the expected values come from plain Go.
//
// A case observes its pipeline only through results, metrics and files in a
// directory of its own, which the runner's workers must be able to reach. Building
// a case is deterministic and touches no file, so a worker in another process can
// get the same graph from [Build], given what [Current] returns.
package runnertest
