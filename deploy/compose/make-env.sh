#!/bin/sh
# Writes random secrets for compose.yaml to .env beside it, or to the file that is named.
set -eu
file=${1:-$(dirname "$0")/.env}
if [ -e "$file" ]; then
	echo "$file is kept as it is, since a lake may depend on its key and passwords." >&2
	exit 0
fi
umask 077
for name in DATASPONGE_KEY DATASPONGE_TOKEN WAREHOUSE_PASSWORD POSTGRES_PASSWORD GRAFANA_PASSWORD; do
	secret=$(od -An -vN32 -tx1 /dev/urandom)
	echo "$name=$(echo "$secret" | tr -d ' \n')"
done >"$file"
