package prism

import "flag"

// beamFlags are those that Beam's packages declare when they are imported.
var beamFlags = map[string]bool{
	"async": true, "beam_strict": true, "control_endpoint": true, "element_processing_timeout": true, "endpoint": true,
	"environment_config": true, "environment_type": true, "experiments": true, "id": true, "job_name": true,
	"logging_endpoint": true, "options": true, "parallelism": true, "resource_hints": true, "retain_docker_containers": true,
	"sdk_harness_container_image_override": true, "semi_persist_dir": true, "worker": true, "worker_binary": true,
}

// Beam's flags would do nothing, fill a program's help, and clash with its own
// -endpoint or -id. A flag set cannot forget a flag, so this refills it.
func init() {
	old := *flag.CommandLine
	*flag.CommandLine = flag.FlagSet{Usage: old.Usage}
	flag.CommandLine.Init(old.Name(), old.ErrorHandling())
	old.VisitAll(func(f *flag.Flag) {
		if !beamFlags[f.Name] {
			flag.Var(f.Value, f.Name, f.Usage)
		}
	})
}
