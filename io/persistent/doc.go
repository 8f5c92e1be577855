// Package persistent keeps a collection under a name, for later runs and other
// processes to read.
//
// A store is a directory, given as a path or a URL. [Keep] and [KeepKeyed] write
// a result there when the run succeeds; [Read] and [ReadKeyed] give it back,
// typed. A keyed result keeps its partitioning, so that a join or a grouping on
// its key need not shuffle it. [List], [Inspect], [Verify] and [Drop] manage a
// store, as the millrace command does.
//
// A result is replaced all at once, and a run that fails or is killed leaves the
// earlier one as it was. Its data is in Arrow IPC files, which other tools can
// open. Results work on every runner.
//
// A name has up to 128 ASCII letters, digits, dots, underscores and hyphens. It
// starts with a letter or a digit, does not end with a dot, and is not one that
// Windows gives a device, such as "nul".
package persistent
