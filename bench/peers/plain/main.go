// Plain runs the workloads as a good Go programmer would write them in an
// hour: goroutines, built-in maps and Arrow's Parquet library.
package main

import "github.com/millrace/millrace/bench/peers/internal/job"

func main() {
	job.Main(map[string]func(job.Flags){
		"wordcount": wordCount, "groupby": groupBy, "skewjoin": skewJoin,
		"kmeans": kMeans, "pagerank": pageRank, "components": components,
	})
}
