// Package workers runs a job on as many goroutines as it takes to keep the cores busy.
package workers

import (
	"math"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/engine/meter"
)

const (
	// interval spans several of the ticks at which a kernel adds up processor time.
	interval = 25 * time.Millisecond
	// busy is the part of the cores' time above which more workers would gain nothing.
	busy = 0.7
	// patience is the number of busy intervals after which a worker is added all the same,
	// since it may be the rest of the process that keeps the cores busy.
	patience = 80
)

// Run calls work on several goroutines, and returns how many when all have returned. A
// call of work must return only when there is nothing left for another to begin.
//
// It starts with one for each core, or least if that is more, and adds others, up to
// most, while the process leaves cores idle. So work that waits gets them all, and work
// that computes is spared the tables and buffers of workers that could only take turns.
func Run(least, most int, work func()) int {
	return run(max(least, runtime.GOMAXPROCS(0)), most, work, loadMeter(runtime.GOMAXPROCS(0)))
}

// run takes a function that gives the part of the cores' time used since its last call.
func run(least, most int, work func(), load func() float64) (started int) {
	var wg sync.WaitGroup
	defer wg.Wait()
	drained := make(chan struct{}, most)
	grow := func(to int) {
		for ; started < min(to, most); started++ {
			wg.Go(func() {
				defer func() { drained <- struct{}{} }()
				work()
			})
		}
	}
	if grow(least); started == most {
		return started
	}
	load()
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for ticks := 1; started < most; ticks++ {
		select {
		case <-drained:
			return started
		case <-tick.C:
		}
		if used := load(); used < busy {
			grow(int(math.Ceil(float64(started) / max(used, 1/float64(most)))))
		} else if ticks%patience == 0 {
			grow(started + 1)
		}
	}
	return started
}

// loadMeter needs two signs of an idle core. Processor time alone also falls when other
// processes take the cores, and the scheduler's counts alone during a brief system call.
func loadMeter(cores int) func() float64 {
	var last time.Time
	var spent time.Duration
	counts := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	return func() float64 {
		before, since := spent, last
		spent, last = meter.ProcessorTime(), time.Now()
		// One of those that run is the caller.
		if metrics.Read(counts); counts[0].Value.Uint64()+counts[1].Value.Uint64() > uint64(cores) {
			return 1
		}
		return (spent - before).Seconds() / max(last.Sub(since), 1).Seconds() / float64(cores)
	}
}
