"""Print a table's archived changes as JSON lines, with nothing but fastavro.

    python read_archive.py /var/lib/archive shop orders
"""

import hashlib
import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastavro


def records(archive: Path, source: str, table: str) -> Iterator[Any]:
    """Only the files that a manifest lists are part of the archive."""
    for manifest in sorted(archive.glob("manifests/*.json")):
        sources = json.loads(manifest.read_bytes())["content"].get("sources", {})
        for file in sources.get(source, {}).get("tables", {}).get(table, {}).get("files", []):
            content = (archive / file["path"]).read_bytes()
            if hashlib.sha256(content).hexdigest() != file["sha256"]:
                sys.exit(f"{file['path']} is damaged")
            yield from fastavro.reader(io.BytesIO(content))


def main() -> None:
    archive, source, table = sys.argv[1:]
    for record in records(Path(archive), source, table):
        # A tombstone has no value.
        if record["value"] is not None:
            print(json.dumps(record["value"], default=str))


if __name__ == "__main__":
    main()
