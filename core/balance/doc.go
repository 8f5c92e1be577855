// Package balance decides how many tasks read an all-to-all exchange, and
// which part of it each one reads. Byte counts go in and a [Plan] comes out;
// the package does no I/O.
//
// Each input is a matrix of bytes. A row is a partition, the output of one
// producer task. A column is a subpartition, the records of a set of keys.
// Light columns are merged into one task. A heavy column may be cut by rows, and
// the other sides of the join are then read once for each piece.
//
// Start with [Refine]. [Compute] gives the plan of Apache Flink's adaptive batch
// scheduler, on which Refine improves. Every plan from either passes
// [Plan.Validate], so no join result is lost or made twice.
//
// All functions are deterministic, safe for concurrent use, and neither change
// nor keep their arguments. A plan has at most 65,536 tasks.
package balance
