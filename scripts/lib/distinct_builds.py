"""Prints a compile_commands.json without the builds that compile the same lines as another."""

import json
import re
import sys
from pathlib import Path

# A twin has its set's sizes without the intrinsics' header, which takes most of clang-tidy's time.
BEST_LAST = ("-DSIMD_SCALAR", "", "-DSIMD_AVX2_EMULATED", "-DSIMD_AVX512_EMULATED")


def rank(build: dict[str, str]) -> int:
    words = build["command"].split()
    return next((i for i, flag in enumerate(BEST_LAST) if flag in words), BEST_LAST.index(""))


def main() -> None:
    distinct = {}
    for build in sorted(json.loads(Path(sys.argv[1]).read_text()), key=rank):
        source = Path(build["file"])
        if not source.exists() or not re.search(r"^#if", source.read_text(), re.MULTILINE):
            distinct[build["file"]] = build
        elif "-DSIMD_TWIN" not in build["command"]:
            distinct[build["command"]] = build
    json.dump(list(distinct.values()), sys.stdout)


if __name__ == "__main__":
    main()
