"""Prints a compile_commands.json without the builds that compile the same lines as another."""

import json
import re
import sys
from pathlib import Path


def main() -> None:
    distinct = {}
    builds = json.loads(Path(sys.argv[1]).read_text())
    # A twin repeats a real set. Of the rest the last one counts, so the scalar set goes first.
    builds = [build for build in builds if "-DSIMD_TWIN" not in build["command"]]
    for build in sorted(builds, key=lambda build: "-DSIMD_SCALAR" not in build["command"]):
        source = Path(build["file"])
        varies = source.exists() and re.search(r"^#if", source.read_text(), re.MULTILINE)
        distinct[build["command"] if varies else build["file"]] = build
    json.dump(list(distinct.values()), sys.stdout)


if __name__ == "__main__":
    main()
