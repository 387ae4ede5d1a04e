"""Prints a compile_commands.json without the builds that compile the same lines as another."""

import json
import re
import sys
from pathlib import Path


def main() -> None:
    distinct = {}
    for build in json.loads(Path(sys.argv[1]).read_text()):
        source = Path(build["file"])
        varies = source.exists() and re.search(r"^#if", source.read_text(), re.MULTILINE)
        distinct[build["command"] if varies else build["file"]] = build
    json.dump(list(distinct.values()), sys.stdout)


if __name__ == "__main__":
    main()
