// Package adaptive runs pipelines on one machine: fast, in bounded memory, and
// with no tuning for skew.
//
// Steps that need no shuffle are fused into stages that pass typed batches. When a
// stage's inputs are complete, their measured sizes decide its task count, what each
// task reads, and how it joins. Whatever grows with the input spills to disk beyond
// the memory budget.
//
// Start with [New]. [Runner.Explain] gives the plan before a run, and
// sdk.Result.Report what was decided during it.
package adaptive
