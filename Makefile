# `make run` and `make test` need only Go. See CONTRIBUTING.md for the rest.

LINT_VERSION := v2.15.0
LINT := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/millrace/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: run test test-flink test-spark test-streams test-cluster lint api bench bench-engine bench-peers flink flink-stop

# Count the words of Go's own source tree, and print the ten commonest.
run:
	@go run ./examples/wordcount -input "$$(go env GOROOT)/src/**/*.go"

test:
	go test -timeout 30m ./...

# The long suites of the portable runner.
test-flink:
	.ci/portable.sh conformance

test-spark:
	.ci/portable.sh spark

# A stream from Kafka, killed 100 times on one machine and 20 times on Flink.
test-streams:
	.ci/kafka.sh -kills 100
	.ci/portable.sh stream -stream-kills 20

test-cluster:
	.ci/cluster.sh $(ARGS)

lint: $(LINT)
	$(LINT) run ./...
	cd bench/peers && $(LINT) run ./...

$(LINT):
	GOBIN=$(dir $(LINT)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

api:
	.ci/api.sh

# SCALE=0.1 shrinks every size, and ARGS go to the benchmark: see bench/README.md.
bench:
	go run ./bench $(ARGS)

bench-engine:
	go test -run '^$$' -bench . ./runner/adaptive
	go run ./bench/engine $(ARGS)

# DuckDB, Polars and DataFusion. PEERS="spark flink" installs those instead.
bench-peers:
	bench/peers.sh $(PEERS)

# Start Beam's job server for Flink on loopback, and print its endpoint.
flink:
	@scripts/flink.sh start

flink-stop:
	@scripts/flink.sh stop
