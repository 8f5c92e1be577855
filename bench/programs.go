package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/millrace/millrace/bench/internal/dataset"
)

// A program is a command that still lacks the flags of its workload.
type program struct {
	argv, env []string
	// selfTimed says that it prints "seconds=N": its time without the start-up
	// of its JVM or interpreter.
	selfTimed bool
}

// A peer is another way to run the workloads.
type peer struct {
	name, title string
	// target is the least that its time divided by ours may be.
	target        float64
	wordCountOnly bool
	prepare       func(h *harness, ctx context.Context, workload string) (program, error)
}

// duckDBMean is the least geometric mean of DuckDB's ratios.
const duckDBMean = 1

var peers = []peer{
	{"plain", "plain Go", 1.5, false, goPeer("plain")},
	{"tuned", "tuned Go", 0.67, false, goPeer("tuned")},
	{"duckdb", "DuckDB", 0.67, false, (*harness).duckDB},
	{"spark", "Spark", 3, false, (*harness).spark},
	{"flink", "Flink", 3, true, (*harness).flink},
	{"beam", "Beam Go", 30, true, (*harness).beam},
}

func peerNames() (names []string) {
	for _, p := range peers {
		names = append(names, p.name)
	}
	return names
}

var errNotInstalled = errors.New("not installed")

// installed returns the first match of a pattern in the peers' environments.
func (h *harness) installed(name string, pattern ...string) (string, error) {
	matches, err := filepath.Glob(filepath.Join(h.cache, filepath.Join(pattern...)))
	if err == nil && len(matches) == 0 {
		err = fmt.Errorf("%w; `bench/peers.sh %s` installs it", errNotInstalled, name)
	}
	if err != nil {
		return "", err
	}
	return matches[0], nil
}

// workloadFlags are the flags that every program takes for a data set.
func workloadFlags(set *dataset.Set, output string) []string {
	in := func(name string) string { return filepath.Join(set.Dir, name) }
	flags := map[string][]string{
		"wordcount":  {"-input", in("*.txt")},
		"groupby":    {"-input", in("rows.parquet")},
		"skewjoin":   {"-orders", in("orders.parquet"), "-customers", in("customers.parquet")},
		"kmeans":     {"-input", in("points.parquet"), "-k", strconv.Itoa(dataset.Clusters), "-rounds", strconv.Itoa(dataset.KMeansRounds)},
		"pagerank":   {"-input", in("edges.parquet"), "-rounds", strconv.Itoa(dataset.PageRankRounds)},
		"components": {"-input", in("edges.parquet")},
	}[set.Workload]
	if hasOtherKey(set.Spec) {
		flags = append(flags, "-key", string(set.Shape))
	}
	return append(flags, "-output", output)
}

func hasOtherKey(s dataset.Spec) bool { return s.Shape == dataset.String || s.Shape == dataset.Struct }

// ours builds the example of a workload, or its variant for another type of key.
func (h *harness) ours(ctx context.Context, s dataset.Spec, args ...string) (program, error) {
	pkg := "examples/" + s.Workload
	if hasOtherKey(s) {
		pkg = "bench/groupbykeys"
	}
	binary, err := h.build(ctx, pkg)
	return program{argv: append(append([]string{binary}, h.ourArgs...), args...)}, err
}

// build compiles the Go program in a folder of the checkout, once.
func (h *harness) build(ctx context.Context, pkg string) (string, error) {
	binary := filepath.Join(h.bin, strings.ReplaceAll(pkg, "/", "-"))
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	return binary, h.compile(ctx, pkg, "go", "build", "-buildvcs=false", "-o", binary, ".")
}

func (h *harness) compile(ctx context.Context, pkg string, argv ...string) error {
	err, done := h.built[pkg]
	if !done {
		h.logf("building %s", pkg)
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Dir = filepath.Join(h.root, pkg)
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
		var text []byte
		if text, err = cmd.CombinedOutput(); err != nil {
			err = fmt.Errorf("building %s: %w\n%s", pkg, err, tail(text))
		}
		h.built[pkg] = err
	}
	return err
}

func goPeer(name string) func(*harness, context.Context, string) (program, error) {
	return func(h *harness, ctx context.Context, workload string) (program, error) {
		binary, err := h.build(ctx, "bench/peers/"+name)
		return program{argv: []string{binary, workload}}, err
	}
}

func (h *harness) beam(ctx context.Context, _ string) (program, error) {
	binary, err := h.build(ctx, "bench/beamgo")
	return program{argv: []string{binary}}, err
}

// python runs a peer's script with the interpreter of its environment.
func (h *harness) python(environment, script, workload string) program {
	return program{
		argv: []string{
			filepath.Join(h.cache, environment, "bin", "python"), "-B", "-s",
			filepath.Join(h.root, "bench", "peers", "python", script), workload,
			"-cores", strconv.Itoa(runtime.NumCPU()),
		},
		selfTimed: true,
	}
}

func (h *harness) duckDB(_ context.Context, workload string) (program, error) {
	_, err := h.installed("duckdb", "peers", "conda-meta", "python-duckdb-*")
	return h.python("peers", "run_duckdb.py", workload), err
}

func (h *harness) spark(_ context.Context, workload string) (program, error) {
	_, err := h.installed("spark", "peers-spark", "conda-meta", "pyspark-*")
	p := h.python("peers-spark", "run_spark.py", workload)
	p.env = []string{"JAVA_HOME=" + filepath.Join(h.cache, "peers-spark", "lib", "jvm")}
	return p, err
}

func (h *harness) flink(ctx context.Context, _ string) (program, error) {
	jar, err := h.installed("flink", "peers-flink", "lib", "python*", "site-packages", "pyflink", "lib", "flink-dist*.jar")
	if err != nil {
		return program{}, err
	}
	jdk := filepath.Join(h.cache, "peers-flink", "lib", "jvm", "bin")
	classes, jars := filepath.Join(h.bin, "flink"), filepath.Join(filepath.Dir(jar), "*")
	err = h.compile(ctx, "bench/peers/flink", filepath.Join(jdk, "javac"), "-proc:none", "-cp", jars, "-d", classes, "WordCount.java")
	return program{
		argv: []string{
			filepath.Join(jdk, "java"), "-Xmx4g", "-XX:+UseParallelGC", "-Djava.io.tmpdir=" + h.scratch,
			"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
			"-cp", classes + string(os.PathListSeparator) + jars, "WordCount",
			"-cores", strconv.Itoa(runtime.NumCPU()),
		},
		selfTimed: true,
	}, err
}

// onCores confines a Go program to n cores: by taskset where there is one, so
// that the kernel's work for it is confined too.
func onCores(p program, n int) program {
	p.env = append(p.env, "GOMAXPROCS="+strconv.Itoa(n))
	status, _ := os.ReadFile("/proc/self/status")
	cpus := allowedCPUs(string(status))
	if taskset, err := exec.LookPath("taskset"); err == nil && len(cpus) >= n {
		p.argv = append([]string{taskset, "-c", strings.Join(cpus[:n], ",")}, p.argv...)
	}
	return p
}

// allowedCPUs expands a process status's list of CPUs, such as "0-1,4".
func allowedCPUs(status string) (cpus []string) {
	_, list, _ := strings.Cut(status, "Cpus_allowed_list:")
	list, _, _ = strings.Cut(list, "\n")
	for span := range strings.SplitSeq(strings.TrimSpace(list), ",") {
		var first, last int
		n, _ := fmt.Sscanf(span, "%d-%d", &first, &last)
		for cpu := first; n > 0 && cpu <= max(first, last); cpu++ {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
	}
	return cpus
}
