#!/usr/bin/env bash
# Runs each Fuzz function of the packages in turn, and fails at the end if any failed.
# Usage: fuzz.sh TIME WORKERS PACKAGE...
set -euo pipefail
time=$1 workers=$2
shift 2

files=$(go list -f '{{range .TestGoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{range .XTestGoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}' "$@")
ran=0 failed=''
while read -r file; do
	[ -n "$file" ] || continue
	for name in $(sed -n 's/^func \(Fuzz[[:alnum:]_]*\)(.*/\1/p' "$file"); do
		folder=.$(dirname "${file#"$PWD"}") ran=$((ran + 1))
		echo "== $folder $name"
		# Shrinking one new input could otherwise take a minute, and with it the whole run.
		go test "$folder" -run '^$' -fuzz "^$name\$" -fuzztime "$time" -fuzzminimizetime 100x -parallel "$workers" </dev/null ||
			failed="$failed $folder:$name"
	done
done <<<"$files"

[ "$ran" -gt 0 ] || { echo "There is no Fuzz function in $*." >&2; exit 1; }
[ -z "$failed" ] || { echo "Failed:$failed. Mend each, and commit its input in testdata/fuzz." >&2; exit 1; }
echo "All $ran passed."
