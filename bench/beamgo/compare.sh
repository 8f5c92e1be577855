#!/usr/bin/env bash
# Times our word count and Beam Go's on one Prism, and checks that they agree.
#
#   bench/beamgo/compare.sh [INPUT [RUNS]]
#
# INPUT is a text file or a directory; by default, the source of Go's net and
# runtime packages. Each program's best time of RUNS (3) counts.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap '[ -z "${server:-}" ] || kill "$server"; rm -rf "$work"' EXIT
input=${1:-$work/input.txt}
runs=${2:-3}
if [ $# = 0 ]; then
	find "$(go env GOROOT)"/src/{net,runtime} -name '*.go' -exec cat {} + | tr -cd '\n\t -~' | cut -c1-4000 >"$input"
fi

export CGO_ENABLED=0
go build -C "$here" -buildvcs=false -o "$work/" . ./prism
go build -C "$here/../.." -buildvcs=false -tags beam -o "$work/" ./examples/wordcount

mkfifo "$work/address"
"$work/prism" >"$work/address" 2>"$work/prism.log" &
server=$!
read -r endpoint <"$work/address"

# best prints the least time, in seconds, of a program that writes to $work/out-NAME.
best() {
	local name=$1 TIMEFORMAT=%R
	shift
	for _ in $(seq "$runs"); do
		rm -rf "$work/out-$name"
		{ time "$@" -endpoint "$endpoint" -input "$input" -output "$work/out-$name" >"$work/log" 2>&1; } 2>&1 ||
			{ cat "$work/log" >&2 && exit 1; }
	done | sort -n | sed -n 1p
}

ours=$(best ours "$work/wordcount" -runner portable)
theirs=$(best theirs "$work/beamgo")
export LC_ALL=C
cmp <(sort "$work"/out-ours/part-*) <(sort "$work"/out-theirs/part-*)
awk -v a="$ours" -v b="$theirs" 'BEGIN { printf "same counts; Millrace %.2f s, Beam Go %.2f s: %.1f times as fast\n", a, b, b / a }'
