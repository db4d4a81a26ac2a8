#!/usr/bin/env bash
# Runs each fuzz test whose name matches $2 for the time $1. A failing input is saved in its package's
# testdata/fuzz: commit it with the fix, and plain "go test" tries it from then on.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
failed=0
for dir in $(grep -rlE --include='*_test.go' "^func Fuzz.*${2:-}" pkg | xargs -n1 dirname | sort -u); do
	# "go test -fuzz" would instrument all of Kubernetes' libraries too, and spend its time exploring those.
	go test -c -gcflags='allot.dev/allot/...=-d=libfuzzer' -o "$scratch/test" "./$dir"
	for name in $(cd "$dir" && "$scratch/test" -test.list "^Fuzz.*${2:-}"); do
		echo "== $dir $name"
		(cd "$dir" && "$scratch/test" -test.run '^$' -test.fuzz "^$name\$" -test.fuzztime "$1" -test.fuzzminimizetime 100x \
			-test.parallel "${WORKERS:-1}" -test.fuzzcachedir "$(go env GOCACHE)/fuzz/allot/$dir") || failed=1
	done
done
exit "$failed"
