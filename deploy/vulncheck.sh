#!/usr/bin/env bash
# Runs govulncheck, and fails on each finding in a package that we import unless docs/security.md says how it is contained.
# Usage: vulncheck.sh GOVULNCHECK [DATABASE_URL]
set -euo pipefail
govulncheck=$1 database=${2:-}

# The database's source is a Go module, so this works wherever a build does.
if [ -z "$database" ]; then
	module=$(cd / && go mod download -json golang.org/x/vulndb@latest)
	database=file://$(sed -n 's/.*"Dir": "\(.*\)",/\1/p' <<<"$module")/data/osv
fi
echo "The database is $database"

# Status 3 means findings.
report=$("$govulncheck" -db "$database" -scan package ./...) || [ $? -eq 3 ] || { echo "$report"; exit 1; }
echo "$report"

status=0
for finding in $(sed -n 's/^Vulnerability #[0-9]*: //p' <<<"$report"); do
	if grep -q "^|.*$finding" docs/security.md; then
		echo "$finding is kept; docs/security.md says how it is contained."
	else
		echo "$finding is new. Upgrade its module or Go, or add a row to docs/security.md that says how it is contained." >&2
		status=1
	fi
done
exit $status
