// Package partitioning describes the edges of a pipeline: a [Partitioner] says
// which consumer task receives each row, and a [ResultType] says how the rows
// get there.
//
// Equal hashes land together in every process and release, so stored
// partitions stay valid. Pipelines rarely name a partitioner, since each
// operation in package sdk picks its own; runners start with [Partitioner.Select].
package partitioning
