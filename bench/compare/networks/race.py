"""`scripts/compare networks`: whole networks against five other runtimes."""

import argparse
import json
import multiprocessing
import os
import platform
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from example import check_output
from library import describe_build, open_convoy
from options import read_options
from peers import PEERS
from results import CONVOY, Row, Table, describe_race, score, summaries
from rounds import run_rounds
from worker import Session

Sides = Mapping[str, Callable[[Path], Session]]  # each opens the network in a folder


def cpu_name() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields or "cpu family" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def read_setting(options: argparse.Namespace) -> dict[str, Any]:
    # A library that this process loaded would stand in for every other build's in the workers.
    with multiprocessing.get_context("fork").Pool(1) as pool:
        build = pool.apply(describe_build, [options.build])
    peers = (PEERS[key] for key in options.peers)
    return {
        "version": 1,
        "cpu": cpu_name(),
        **build,
        "peers": ", ".join(peer.describe() for peer in peers) or "no peer",
        "rounds": options.rounds,
        "turn_ms": options.turn_ms,
    }


def choose_sides(options: argparse.Namespace, threads: int) -> Sides:
    sides = {CONVOY: partial(open_convoy, build=options.build, tuned=True)}
    if options.rule:
        sides["by rule"] = partial(open_convoy, build=options.build, tuned=False)
    if options.baseline:
        sides["baseline"] = partial(open_convoy, build=options.baseline, tuned=True)
    for key in options.peers:
        sides[PEERS[key].name] = partial(PEERS[key].open, threads=threads)
    return sides


def race(folder: Path, sides: Sides, options: argparse.Namespace) -> Row:
    loaders = {side: partial(open_side, folder) for side, open_side in sides.items()}
    check = partial(check_output, folder)
    times, failures = run_rounds(loaders, check, options.rounds, options.turn_ms / 1000)
    scores = score(times, (peer.name for peer in PEERS.values())) if CONVOY in times else {}
    return {"name": folder.name, **scores, "failures": failures}


def main() -> None:
    options = read_options(sys.argv[2:])
    networks = Path(sys.argv[1])
    try:
        setting = read_setting(options)
    except (OSError, RuntimeError) as error:
        raise SystemExit(f"compare: {error}") from None
    if setting["threads"] == 1:  # on a shared machine, one core can be slower than the next
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    sides = choose_sides(options, setting["threads"])
    table = Table([side for side in sides if side != CONVOY])
    if not options.json:
        print(describe_race(setting), table.head(), sep="\n", flush=True)
    rows = []
    for name in options.networks:
        rows.append(race(networks / name, sides, options))
        if not options.json:
            print(table.row(rows[-1]), flush=True)
    if options.json:
        print(json.dumps(setting | {"rows": rows} | summaries(rows), indent=2))
    else:
        print(*map(table.row, summaries(rows).values()), sep="\n")
    failures = [
        f"compare: {side} failed on {row['name']}: {reason}"
        for row in rows
        for side, reason in row["failures"].items()
    ]
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
    sys.exit(130)
