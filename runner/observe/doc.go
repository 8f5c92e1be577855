// Package observe shows a run to people: [Progress] on a terminal or in a log, and a
// [Recorder]'s report as one self-contained web page.
//
// Both are built on the events of adaptive.Observe, and do nothing unless they are
// given to it. A program that uses runner.Flags has them already, as -progress,
// -report and -ui.
package observe
