package portable

// Unfused runs the plan that Export shows.
func Unfused() Option { return func(r *Runner) { r.unfused = true } }

// JobStages sets how many stages go in one job.
func JobStages(n int) Option { return func(r *Runner) { r.jobStages = n } }
