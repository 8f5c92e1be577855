// Package graph is the portable form of a pipeline, and all that a runner needs.
//
// A [Node] has two halves. Its data (kind, name, edges, types, place in the
// user's code) serialises with [Graph.Marshal], has a [Graph.Fingerprint] and
// draws with [Graph.DOT]. Its [Exec] lives in the process that built it, and
// takes and gives whole batches, so that a runner needs no type parameters.
//
// Pipelines are built with package sdk; this package is for those who write a
// runner or a tool. A runner calls [Begin], executes the nodes, calls
// [Session.Commit] and returns an [Outcome]. Package runner/direct is the
// smallest example, though it also uses some helpers that are internal.
package graph
