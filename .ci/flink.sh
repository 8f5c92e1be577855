#!/usr/bin/env bash
# Beam's job server for Flink, on loopback, with a Flink cluster inside it.
#
#   .ci/flink.sh fetch   download the jars with Maven, and check them
#   .ci/flink.sh start   fetch if need be, start, and print the endpoint
#   .ci/flink.sh stop    stop the server that start began
#
# FLINK_PORT (8099) is the job service's port; Java's expansion service has the
# port two below. Needs Java 17 and Maven.
set -euo pipefail

beam=2.77.0
flink=1.20
# Of the list of every jar's name and SHA-256.
checksum=4bc2f2d7bbd2a33879260bf7778e34652b5fdd96150ed0841de0ce0b64f7a5a9

port=${FLINK_PORT:-8099}
home=${XDG_CACHE_HOME:-$HOME/.cache}/millrace/flink
lib=$home/lib-$flink-$beam
run=$home/run-$port
main=$run/JobServer.java

die() {
	echo "flink.sh: $*" >&2
	exit 1
}

sum() { (cd "$1" && export LC_ALL=C && sha256sum -- *.jar | sha256sum | cut -d' ' -f1); }

fetch() {
	[ -d "$lib" ] && [ "$(sum "$lib")" = "$checksum" ] && return
	command -v mvn >/dev/null || die "Maven (mvn) is needed to fetch Flink"
	mkdir -p "$home"
	local work got
	work=$(mktemp -d "$home/fetch.XXXXXX")
	# Without Beam's Google Cloud libraries nothing looks for cloud credentials.
	cat >"$work/pom.xml" <<-POM
		<project>
		  <modelVersion>4.0.0</modelVersion>
		  <groupId>millrace</groupId><artifactId>flink-job-server</artifactId><version>1</version>
		  <dependencies>
		    <dependency>
		      <groupId>org.apache.beam</groupId><artifactId>beam-runners-flink-$flink</artifactId><version>$beam</version>
		      <exclusions>
		        <exclusion><groupId>org.apache.beam</groupId><artifactId>beam-sdks-java-extensions-google-cloud-platform-core</artifactId></exclusion>
		        <exclusion><groupId>org.apache.beam</groupId><artifactId>beam-sdks-java-harness</artifactId></exclusion>
		      </exclusions>
		    </dependency>
		    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.16</version></dependency>
		  </dependencies>
		</project>
	POM
	mvn -q -B -f "$work/pom.xml" dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory="$work/lib" >&2 ||
		{ rm -rf "$work" && die "Maven could not fetch beam-runners-flink-$flink $beam"; }
	got=$(sum "$work/lib")
	[ "$got" = "$checksum" ] || { rm -rf "$work" && die "the jars have checksum $got, not $checksum"; }
	rm -rf "$lib"
	mv "$work/lib" "$lib"
	rm -rf "$work"
}

# running prints the server's pid, unless that has ended or now belongs to another program.
running() {
	local pid
	pid=$(cat "$run/pid" 2>/dev/null) && ps -ww -o args= -p "$pid" | grep -qF -- "$main" && echo "$pid"
}

answers() { (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; }

start() {
	if running >/dev/null; then
		echo "127.0.0.1:$port"
		return
	fi
	answers && die "port $port is taken: set FLINK_PORT"
	fetch
	rm -rf "$run"
	mkdir -p "$run/conf" "$run/tmp"
	cat >"$run/conf/flink-conf.yaml" <<-CONF
		jobmanager.rpc.address: 127.0.0.1
		jobmanager.bind-host: 127.0.0.1
		taskmanager.host: 127.0.0.1
		taskmanager.bind-host: 127.0.0.1
		rest.address: 127.0.0.1
		rest.bind-address: 127.0.0.1
		rest.bind-port: 0
		taskmanager.memory.managed.size: 1g
		taskmanager.memory.network.min: 256m
		taskmanager.memory.network.max: 256m
		restart-strategy.type: fixed-delay
		restart-strategy.fixed-delay.attempts: 2
		restart-strategy.fixed-delay.delay: 3 s
		io.tmp.dirs: $run/tmp
	CONF
	# Beam opens its gRPC ports on every interface, whatever --job-host says, so
	# the launcher first rewrites the one method through which it does that.
	cat >"$main" <<-JAVA
		public class JobServer {
		  public static void main(String[] args) throws Exception {
		    var builder = javassist.ClassPool.getDefault().get("org.apache.beam.vendor.grpc.v1p69p0.io.grpc.netty.NettyServerBuilder");
		    builder.getMethod("forPort", "(I)L" + builder.getName().replace('.', '/') + ";").setBody(
		        "{ return forAddress(new java.net.InetSocketAddress(java.net.InetAddress.getLoopbackAddress(), \$1)); }");
		    builder.toClass(ClassLoader.getSystemClassLoader(), null);
		    org.apache.beam.sdk.io.FileSystems.setDefaultPipelineOptions(org.apache.beam.sdk.options.PipelineOptionsFactory.create());
		    org.apache.beam.runners.flink.FlinkJobServerDriver.fromParams(args).run();
		  }
		}
	JAVA
	local opens=() package
	for package in lang lang.invoke lang.reflect io net nio time util util.concurrent util.concurrent.atomic; do
		opens+=("--add-opens=java.base/java.$package=ALL-UNNAMED")
	done
	(
		cd "$run"
		FLINK_CONF_DIR=$run/conf nohup java -Xmx4g -XX:+UseParallelGC -XX:TieredStopAtLevel=1 "${opens[@]}" \
			-Djava.net.preferIPv4Stack=true -Djava.io.tmpdir="$run/tmp" \
			-Dorg.slf4j.simpleLogger.defaultLogLevel="${FLINK_LOG_LEVEL:-warn}" -Dorg.slf4j.simpleLogger.showDateTime=true \
			-cp "$lib/*" "$main" --job-host 127.0.0.1 --job-port "$port" --artifact-port 0 --expansion-port $((port - 2)) \
			--artifacts-dir "$run/artifacts" --flink-master '[local]' --flink-conf-dir "$run/conf" \
			</dev/null >"$run/log" 2>&1 &
		echo $! >"$run/pid"
	)
	for _ in $(seq 600); do
		if answers; then
			check
			echo "127.0.0.1:$port"
			return
		fi
		kill -0 "$(cat "$run/pid")" 2>/dev/null || break
		sleep 0.2
	done
	tail -n 30 "$run/log" >&2
	stop
	die "the job server did not start"
}

# check stops the server if it listens anywhere but on loopback.
check() {
	command -v ss >/dev/null || return 0
	local open
	open=$(ss -Hltnp | grep -F "pid=$(cat "$run/pid")," | awk '$4 !~ /^127\.0\.0\.1:/ { print $4 }') || true
	[ -z "$open" ] || { stop && die "the job server listens on $open"; }
}

stop() {
	local pid
	if pid=$(running); then
		kill "$pid"
		for _ in $(seq 50); do
			running >/dev/null || break
			sleep 0.1
		done
		if running >/dev/null; then kill -9 "$pid"; fi
	fi
	rm -rf "$run/pid" "$run/tmp" "$run/artifacts"
}

case ${1:-} in
fetch | start | stop) "$1" ;;
*) die "usage: flink.sh fetch|start|stop" ;;
esac
