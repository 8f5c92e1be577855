#!/usr/bin/env bash
# Installs the benchmark's peers from conda-forge, each in its own environment.
#
#   bench/peers.sh [duckdb] [spark] [flink]
#
# With no names it installs all three. What is already there is left alone.
set -euo pipefail

root=${XDG_CACHE_HOME:-$HOME/.cache}/millrace

# ensure NAME DIRECTORY PACKAGE... creates an environment, or adds what it lacks.
ensure() {
	local name=$1 dir=$root/$2 missing=() package
	shift 2
	for package; do
		compgen -G "$dir/conda-meta/${package%%=*}-[0-9]*.json" >/dev/null || missing+=("$package")
	done
	if ((${#missing[@]} == 0)); then
		echo "$name is installed in $dir"
		return
	fi
	if ! command -v micromamba >/dev/null; then
		echo "peers.sh: installing $name needs micromamba on the PATH" >&2
		exit 1
	fi
	local verb=create
	[[ -d $dir/conda-meta ]] && verb=install
	micromamba "$verb" --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@"
	echo "installed $name in $dir"
}

(($#)) || set -- duckdb spark flink
for name; do
	case $name in
	duckdb | spark | flink) ;;
	*)
		echo "peers.sh: no peer is called '$name'; choose from duckdb, spark and flink" >&2
		exit 2
		;;
	esac
done
for name; do
	case $name in
	duckdb) ensure DuckDB peers python=3.12 python-duckdb pyarrow pandas ;;
	spark) ensure Spark peers-spark python=3.12 pyspark openjdk=17 ;;
	flink) ensure Flink peers-flink apache-flink openjdk=17 ;;
	esac
done
