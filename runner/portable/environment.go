package portable

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/millrace/millrace/runner/portable/internal/harness"
	"github.com/millrace/millrace/runner/portable/internal/jobapi"
)

// workers is where a run's tasks execute.
type workers int

const (
	loopback workers = iota
	process
	pool
	docker
)

func isLocal(address string) bool {
	host, _, err := net.SplitHostPort(address)
	// What is no address is refused when it is dialled.
	return err != nil || strings.Contains(address, "/") || host == "localhost" || net.ParseIP(host).IsLoopback()
}

// checkWorkers refuses workers that could not hand their results back.
func (r *Runner) checkWorkers() error {
	switch {
	case r.workers == loopback && !isLocal(r.endpoint):
		return fmt.Errorf("the job server at %s cannot reach workers inside this process, which listen on loopback: "+
			"choose process, pool or Docker workers", r.endpoint)
	case r.staging == "" && (r.workers == docker || !isLocal(r.endpoint) || r.workers == pool && !isLocal(r.target)):
		return errors.New("workers in containers or on other machines need a staging URL that they and this program can reach")
	}
	return nil
}

func (r *Runner) workerArgs() string {
	list, _ := json.Marshal(r.args) // strings always encode
	return string(list)
}

func program(path string) (string, error) {
	if path != "" {
		return path, nil
	}
	return os.Executable()
}

// environment describes the workers, given the address of this process's pool.
func (r *Runner) environment(ownPool string, artifacts *jobapi.Artifacts) (env *pipepb.Environment, err error) {
	env = &pipepb.Environment{Capabilities: []string{"beam:protocol:multi_core_bundle_processing:v1", "beam:protocol:progress_reporting:v0"}}
	for name := range strings.FieldsSeq("bytes bool varint double string_utf8 length_prefix kv iterable windowed_value global_window row nullable") {
		env.Capabilities = append(env.Capabilities, "beam:coder:"+name+":v1")
	}
	var payload proto.Message
	switch r.workers {
	case process:
		command, err := program(r.target)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(command); err != nil && r.endpoint == "" {
			return nil, fmt.Errorf("the worker's program: %w", err)
		}
		env.Urn, payload = "beam:env:process:v1", &pipepb.ProcessPayload{Command: command, Env: map[string]string{harness.ArgsVariable: r.workerArgs()}}
	case docker:
		env.Urn, payload = "beam:env:docker:v1", &pipepb.DockerPayload{ContainerImage: cmp.Or(r.target, core.DefaultDockerImage)}
	default:
		env.Urn, payload = "beam:env:external:v1", &pipepb.ExternalPayload{Endpoint: &pipepb.ApiServiceDescriptor{Url: cmp.Or(r.target, ownPool)}}
	}
	if r.stage || r.workers == docker {
		path, err := program(r.binary)
		if err == nil {
			_, err = os.Stat(path)
		}
		if err != nil {
			return nil, fmt.Errorf("the program to stage: %w", err)
		}
		binary, err := artifacts.Worker(path)
		if err != nil {
			return nil, err
		}
		env.Dependencies = append(env.Dependencies, binary)
	}
	env.Payload, err = proto.MarshalOptions{Deterministic: true}.Marshal(payload)
	return env, err
}

// pipelineOptions returns the options of a job.
func (r *Runner) pipelineOptions() (*structpb.Struct, error) {
	options := map[string]any{}
	set := func(name string, value any) { options["beam:option:"+name+":v1"] = value }
	set("job_name", r.name)
	set("parallelism", r.parallelism)
	if r.workers != loopback {
		set("go_options", map[string]any{"options": map[string]any{harness.ArgsOption: r.workerArgs()}})
	}
	if r.workers == process || r.workers == docker {
		// Flink would otherwise stop and start its workers between stages. A longer
		// time would keep a dead worker in use after Flink has restarted its tasks.
		set("environment_cache_millis", 2000)
	}
	experiments := []any{"beam_fn_api"}
	for _, o := range r.options {
		if set(o[0], o[1]); o[0] == "experiments" {
			for e := range strings.SplitSeq(o[1], ",") {
				experiments = append(experiments, e)
			}
		}
	}
	set("experiments", experiments)
	return structpb.NewStruct(options)
}

// absolute makes a path mean the same to workers that start in other directories.
func absolute(url string) (string, error) {
	if strings.Contains(url, "://") {
		return url, nil
	}
	return filepath.Abs(url)
}
