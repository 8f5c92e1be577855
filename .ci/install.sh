#!/usr/bin/env bash
# Builds and runs the README's first program outside the checkout, and installs the
# command, with the last commit taken from a git URL and then from a module zip.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
module=github.com/millrace/millrace commit=$(git -C "$root" rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export GOBIN=$work/bin CGO_ENABLED=0

try() {
	mkdir "$work/$1" && cd "$work/$1"
	sed -n '/^package main$/,/^```$/p' "$root/README.md" | sed '$d' >main.go
	echo "b a b" >in.txt
	go mod init hello
	go get "$module@$2"
	go mod tidy -e
	go run . in.txt counts
	diff <(sort counts/part-*) <(printf 'a\t1\nb\t2\n')
	go install "$module/cmd/millrace@$2"
	"$GOBIN/millrace" list .
	rm "$GOBIN/millrace"
}

(
	export GOPRIVATE=${module%/*} GIT_CONFIG_COUNT=1
	export GIT_CONFIG_KEY_0=url.file://$root.insteadOf GIT_CONFIG_VALUE_0=https://$module
	try git "$commit"
)
version=v0.0.0-ci$commit
"$root/scripts/module-zip" "$work/proxy" "$version"
GOPROXY=file://$work/proxy,$(go env GOPROXY)
export GOPROXY GONOSUMDB=${module%/*}
try zip "$version"
