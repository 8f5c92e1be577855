#!/usr/bin/env bash
# Tests package kafkaio against a broker, PostgreSQL, librdkafka and DuckDB. Arguments go to go test, as in -kills 100.
set -euo pipefail
cd "$(dirname "$0")/.."

export KAFKA_PORT=${KAFKA_PORT:-18392} POSTGRES_PORT=${POSTGRES_PORT:-18432}
trap 'scripts/kafka.sh stop; scripts/postgres.sh stop' EXIT
command -v psql >/dev/null || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql-client >/dev/null; }
bench/peers.sh python
MILLRACE_TEST_KAFKA=$(scripts/kafka.sh start)
MILLRACE_TEST_POSTGRES=$(scripts/postgres.sh start)
export MILLRACE_TEST_KAFKA MILLRACE_TEST_POSTGRES MILLRACE_TEST_PYTHON=${XDG_CACHE_HOME:-$HOME/.cache}/millrace/peers-python/bin/python
go test -count=1 -timeout 30m ./io/kafkaio "$@"
go test -count=1 ./docs -run 'TestSamplesRun/(kafka|databases)'
# Each query of Nexmark must give DuckDB's answer.
scripts/kafka.sh stop
go run ./bench/nexmark queries -events 300000 -flink=false >/dev/null
