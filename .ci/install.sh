#!/usr/bin/env bash
# Uses the last commit from outside the checkout: follows the tutorial from a git URL, and
# runs the README's first program from a module zip.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
module=github.com/millrace/millrace commit=$(git -C "$root" rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git init -q "$work/clone"
git -C "$work/clone" fetch -q --update-shallow "$root" "$commit"
git -C "$work/clone" checkout -q -B main FETCH_HEAD
FLINK_PORT=${FLINK_PORT:-18099} MILLRACE_TEST_CLONE=$work/clone go test -C "$root" -count=1 -timeout 40m -run TestTutorial ./docs "$@"

version=v0.0.0-ci$commit
"$root/scripts/module-zip" "$work/proxy" "$version"
GOPROXY=file://$work/proxy,$(go env GOPROXY)
export GOPROXY GONOSUMDB=${module%/*} CGO_ENABLED=0
mkdir "$work/hello" && cd "$work/hello"
sed -n '/^package main$/,/^```$/p' "$root/README.md" | sed '$d' >main.go
echo "b a b" >in.txt
go mod init hello
go get "$module@$version"
go mod tidy -e
go run . -parallelism 1
diff <(tail -n +2 counts/part-* | sort) <(printf 'a,1\nb,2\n')
