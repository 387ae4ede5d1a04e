"""Takes a result: many short samples of each benchmark, spread over the run and over processes.

A machine's speed drifts from second to second, and each process gets other pages of memory.
One long timing would be biased by both; samples taken far apart average them out.
"""

import json
import random
import re
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from statistics import median
from typing import Any

from result import Benchmark, Context, Result, TrackError

SAMPLE_SECONDS = 0.0005
SET_UP_SECONDS = 0.002  # what a sample costs beyond its runs and its packing
SAMPLES_IN_A_FILE = 15_000  # shared among the benchmarks, within the next two
FEWEST_ROUNDS, MOST_ROUNDS = 30, 400

Report = dict[str, Any]


@dataclass
class Program:
    """convoy-bench, with the arguments that decide which benchmarks it has."""

    command: list[str]

    def output(self, *flags: str) -> str:
        done = subprocess.run([*self.command, *flags], capture_output=True, text=True)
        if done.returncode != 0 and '"error_message"' not in done.stdout:
            raise TrackError(done.stderr.strip() or f"convoy-bench ended with {done.returncode}")
        return done.stdout

    def convolutions(self, pattern: str) -> list[tuple[str, str]]:
        """Kernels and layers."""
        names = self.output("--benchmark_list_tests", f"--benchmark_filter={pattern}")
        return re.findall(r"^conv/(\w+)/(.+)/real_time$", names, re.MULTILINE)

    def run(self, pattern: str, *flags: str) -> tuple[Report, dict[str, Report]]:
        """The context, and each benchmark's report by name."""
        flags += (f"--benchmark_filter={pattern}", f"--benchmark_min_time={SAMPLE_SECONDS}")
        document = json.loads(self.output(*flags, "--benchmark_format=json"))
        reports = {row["name"].removesuffix("/real_time"): row for row in document["benchmarks"]}
        for name, report in reports.items():
            if "error_message" in report:
                raise TrackError(f"{name}: {report['error_message']}")
        return document["context"], reports


def pattern_for(kinds: str, kernels: list[str], layer: str) -> str:
    def literal(text: str) -> str:
        return re.sub(r"[.+*?^$(){}|\[\\]", r"\\\g<0>", text)

    return f"^({kinds})/({'|'.join(map(literal, kernels))})/{literal(layer)}/"


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


def add_sample(row: Benchmark, report: Report) -> None:
    row.us.append(rounded(report["real_time"]))
    row.pace_us.append(rounded(report["pace_us"]))


def show_progress(activity: str, done: int, total: int) -> None:
    if sys.stderr.isatty():
        text = f"{activity} {done + 1}/{total}" if done < total else ""
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def first_samples(program: Program, layer: str, kernels: list[str]) -> list[Benchmark]:
    """Only this run checks the kernels and times their packing."""
    context, reports = program.run(pattern_for("conv|pack", kernels, layer))
    rows = []
    for kernel in kernels:
        report = reports[f"conv/{kernel}/{layer}"]
        row = Benchmark(
            kernel=kernel,
            layer=layer,
            flops=round(report["GFLOP"] * report["real_time"] * 1000),
            executed=round(report["executed_GFLOP"] * report["real_time"] * 1000),
            pack_us=rounded(reports[f"pack/{kernel}/{layer}"]["real_time"]),
            plugin=f"plugin {kernel}" in context,
        )
        add_sample(row, report)
        rows.append(row)
    return rows


def sample_seconds(row: Benchmark) -> float:
    """A sample packs, runs once to warm up, and runs again."""
    return SET_UP_SECONDS + (row.pack_us + 2 * row.us[0]) / 1e6


def share_out(costs: list[float], seconds: float, most: int) -> list[int]:
    """Samples for each benchmark: all get equal time, and slow ones what quick ones don't use."""
    counts = [0] * len(costs)
    for done, index in enumerate(sorted(range(len(costs)), key=costs.__getitem__)):
        counts[index] = min(most, int(seconds / (len(costs) - done) / costs[index]))
        seconds -= counts[index] * costs[index]
    return counts


def plan_rounds(
    rows: list[Benchmark], seconds: float, round_seconds: float
) -> list[list[Benchmark]]:
    """The benchmarks of each round. `round_seconds` goes on starting a round's processes."""
    wanted = min(max(SAMPLES_IN_A_FILE // len(rows), FEWEST_ROUNDS), MOST_ROUNDS)
    count = min(wanted, int(seconds / 2 / round_seconds))
    samples = share_out(list(map(sample_seconds, rows)), seconds - count * round_seconds, count)
    rounds: list[list[Benchmark]] = [[] for _ in range(count)]
    for row, turns in zip(rows, samples, strict=True):
        for due in random.sample(rounds, turns):
            due.append(row)
    return rounds


def take_round(program: Program, due: list[Benchmark], peaks: dict[str, list[float]]) -> None:
    by_layer = defaultdict(list)
    for row in due:
        by_layer[row.layer].append(row)
    for layer, rows in random.sample(list(by_layer.items()), len(by_layer)):
        pattern = pattern_for("conv", [row.kernel for row in rows], layer)
        _, reports = program.run(f"^peak/fma/|{pattern}", "--no-check")
        for row in rows:
            add_sample(row, reports[f"conv/{row.name}"])
        for isa, samples in peaks.items():
            samples.append(reports[f"peak/fma/{isa}"]["GFLOP"])


def current_commit() -> str:
    command = ["git", "-C", str(Path(__file__).parent), "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def take_result(program: Program, pattern: str, seconds: float) -> Result:
    """`seconds` is for the samples after each benchmark's first."""
    kernels = defaultdict(list)
    for kernel, layer in program.convolutions(pattern):
        kernels[layer].append(kernel)
    if not kernels:
        raise TrackError(f"no conv/KERNEL/LAYER benchmark matches '{pattern}'")
    started = time.monotonic()
    machine, probes = program.run("^peak/fma/")
    round_seconds = (time.monotonic() - started) * len(kernels)
    peaks = {name.split("/")[-1]: [report["GFLOP"]] for name, report in probes.items()}

    rows = []
    for done, layer in enumerate(kernels):
        show_progress("Checking layer", done, len(kernels))
        rows += first_samples(program, layer, kernels[layer])

    deadline = time.monotonic() + seconds
    rounds = plan_rounds(rows, seconds, round_seconds)
    for done, due in enumerate(rounds):
        show_progress("Timing round", done, len(rounds))
        if time.monotonic() < deadline:
            take_round(program, due, peaks)
    show_progress("", 0, 0)

    facts = {
        key: machine[key] for key in ("cpu", "isa", "best_isa", "threads", "compiler", "convoy")
    }
    context = Context(**facts, commit=current_commit(), date=date.today().isoformat())
    return Result(context, {isa: rounded(median(values)) for isa, values in peaks.items()}, rows)
