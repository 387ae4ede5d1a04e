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

from avx2_only import hide_beyond_avx2, open_capped
from catalog import read_networks
from example import check_float_output, check_output, check_quantized_output, distance
from library import describe_build, open_convoy
from options import read_options
from peers import PEERS
from results import CONVOY, CONVOY_FP32, Row, Table, describe_race, distance_table, score, summaries
from rounds import Side, run_rounds
from worker import Check, Session

Sides = Mapping[str, Callable[[Path], Session]]  # each opens the network in a folder


def cpu_name() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields or "cpu family" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def cap_process() -> None:
    hide_beyond_avx2()


def read_setting(options: argparse.Namespace) -> dict[str, Any]:
    # A library that this process loaded would stand in for every other build's in the workers.
    with multiprocessing.get_context("fork").Pool(1) as pool:
        if options.without_vnni:
            pool.apply(cap_process)
        build = pool.apply(describe_build, [options.build])
    peers = (PEERS[key] for key in options.peers)
    return {
        "version": 1,
        "cpu": cpu_name(),
        **build,
        "peers": ", ".join(peer.describe() for peer in peers) or "no peer",
        "type": "int8" if options.int8 else "fp32",
        "without_vnni": options.without_vnni,
        "rounds": options.rounds,
        "turn_ms": options.turn_ms,
    }


def float_folder(folder: Path) -> Path:
    return folder.with_name(read_networks()[folder.name].source)


def choose_sides(options: argparse.Namespace, threads: int) -> Sides:
    sides: dict[str, Callable[[Path], Session]] = {}
    sides[CONVOY] = partial(open_convoy, build=options.build, tuned=True)
    if options.rule:
        sides["by rule"] = partial(open_convoy, build=options.build, tuned=False)
    if options.baseline:
        sides["baseline"] = partial(open_convoy, build=options.baseline, tuned=True)
    if options.int8:
        sides[CONVOY_FP32] = lambda folder: open_convoy(float_folder(folder), options.build, True)
    for key in options.peers:
        sides[PEERS[key].name] = partial(PEERS[key].open, threads=threads)
    if options.without_vnni:
        return {side: partial(open_capped, open_side) for side, open_side in sides.items()}
    return sides


def choose_check(side: str, folder: Path, int8: bool) -> Check:
    if not int8:
        return partial(check_output, folder)
    if side == CONVOY_FP32:
        return partial(check_float_output, folder, float_folder(folder))
    if side in (peer.name for peer in PEERS.values()):
        return partial(distance, folder)  # a peer that saturates keeps its time
    return partial(check_quantized_output, folder, float_folder(folder))


def race(folder: Path, sides: Sides, options: argparse.Namespace) -> Row:
    entries = {
        side: Side(partial(open_side, folder), choose_check(side, folder, options.int8))
        for side, open_side in sides.items()
    }
    times, distances, failures = run_rounds(entries, options.rounds, options.turn_ms / 1000)
    scores = score(times, (peer.name for peer in PEERS.values()))
    if options.int8:
        scores["distances"] = distances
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
        if options.int8:
            print(distance_table(list(sides), rows))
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
