#!/usr/bin/env bash
# Tests the portable runner against real peers, which it installs, starts on
# loopback and stops: Flink, an S3 server, PostgreSQL, and Beam's Python and Java SDKs.
#
#   .ci/portable.sh                all but the conformance suites
#   .ci/portable.sh conformance    the conformance suite on a standalone Flink
#   .ci/portable.sh stream ARGS... a stream from Kafka on a standalone Flink, with more arguments for go test
#   .ci/portable.sh spark          the conformance suite on Spark
#   .ci/portable.sh test ARGS...   go test ARGS, with the peers
#
# Needs Go, Java 17, Maven, Python 3 and what scripts/s3.sh needs.
set -euo pipefail
cd "$(dirname "$0")/.."

beam_python=2.77.0
cache=${XDG_CACHE_HOME:-$HOME/.cache}/millrace
export FLINK_PORT=${FLINK_PORT:-18099} MILLRACE_S3_PORT=${MILLRACE_S3_PORT:-18343}
export SPARK_PORT=${SPARK_PORT:-18199} JDBC_PORT=${JDBC_PORT:-18090} POSTGRES_PORT=${POSTGRES_PORT:-18432} KAFKA_PORT=${KAFKA_PORT:-18392}

work=$(cd "$(mktemp -d)" && pwd -P)
cleanup() {
	[ -z "${service:-}" ] || kill "$service" 2>/dev/null || true
	for server in flink spark s3 jdbc postgres kafka; do scripts/$server.sh stop; done
	rm -rf "$work"
}

flink() {
	MILLRACE_TEST_FLINK=$("scripts/${1:-flink}.sh" start)
	export MILLRACE_TEST_FLINK MILLRACE_TEST_JAVA_EXPANSION=127.0.0.1:$((FLINK_PORT - 2))
}

python_sdk() {
	local venv=$cache/beam-python address
	if [ ! -e "$venv/installed-$beam_python" ]; then
		python3 -m venv "$venv"
		"$venv/bin/pip" install -q --disable-pip-version-check "apache-beam==$beam_python"
		touch "$venv/installed-$beam_python"
	fi
	mkfifo "$work/address"
	PYTHONPATH=runner/portable/testdata "$venv/bin/python" -B -c 'import transforms; transforms.main()' \
		>"$work/address" 2>"$work/python.log" </dev/null &
	service=$!
	exec 3<"$work/address"
	read -r -t 180 address <&3 || { cat "$work/python.log" >&2 && exit 1; }
	export MILLRACE_TEST_PYTHON=$venv/bin/python MILLRACE_TEST_EXPANSION=$address
}

programs() {
	go build -buildvcs=false -ldflags=-w -tags beam -o "$work/bin/" ./examples/{wordcount,skewjoin,kmeans,pagerank,components}
	go build -buildvcs=false -ldflags=-w -o "$work/bin/boot" github.com/apache/beam/sdks/v2/go/container
	export MILLRACE_TEST_EXAMPLES=$work/bin MILLRACE_TEST_BOOT=$work/bin/boot
}

peers() {
	local variables
	programs
	flink
	python_sdk
	variables=$(scripts/s3.sh start)
	eval "$variables"
	MILLRACE_TEST_JDBC=$(scripts/jdbc.sh start)
	MILLRACE_TEST_POSTGRES=$(scripts/postgres.sh start)
	export MILLRACE_TEST_JDBC MILLRACE_TEST_POSTGRES
}

run() {
	go test -count=1 -p 1 -timeout 80m "$@" || {
		echo "The end of Flink's log:" >&2
		grep -v '^\s*at ' "$cache/flink/run-$FLINK_PORT/server.log" | tail -n 40 | cut -c1-300 >&2
		exit 1
	}
}

case ${1:-} in
'' | conformance | stream | spark | test) trap cleanup EXIT ;;
*)
	rmdir "$work"
	echo "usage: portable.sh [conformance | stream ARGS... | spark | test ARGS...]" >&2
	exit 2
	;;
esac

case ${1:-} in
'')
	peers
	run -skip TestFlinkConformance ./runner/portable/...
	MILLRACE_TEST_CHROMIUM=$(command -v chromium || true) run -tags beam -run OnACluster ./runner
	run -run TestSamplesRun/cluster ./docs
	;;
conformance)
	flink flink-cluster
	run -v -run TestFlinkConformance ./runner/portable
	;;
stream)
	shift
	export FLINK_RESTARTS=1000
	flink flink-cluster
	MILLRACE_TEST_KAFKA=$(scripts/kafka.sh start)
	export MILLRACE_TEST_KAFKA MILLRACE_TEST_FLINK_REST=http://127.0.0.1:$((FLINK_PORT - 1)) MILLRACE_TEST_FLINK_PIDS=$cache/flink/run-$FLINK_PORT
	run -v -run 'TestFlinkStream$' ./runner/portable "$@"
	;;
spark)
	MILLRACE_TEST_SPARK=$(scripts/spark.sh start) go test -count=1 -timeout 40m -v -run TestSparkConformance ./runner/portable
	;;
test)
	shift
	peers
	run "$@"
	;;
esac
