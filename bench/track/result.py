"""A saved benchmark result, and its file."""

import json
import math
import re
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from statistics import median
from typing import Any

FORMAT = "convoy-bench-result"
VERSION = 1
FAMILIES = ("naive", "im2col", "direct", "winograd", "fft")
ISAS_FROM_THE_BEST = ("avx512", "avx2", "neon", "generic")


class TrackError(Exception):
    """Something that the user can put right."""


@dataclass
class Context:
    cpu: str
    isa: str
    best_isa: str  # differs from `isa` on a capped CPU
    threads: str
    compiler: str
    convoy: str
    commit: str
    date: str

    def folder_name(self) -> str:
        words = [self.cpu]
        if self.isa != self.best_isa:
            words.append(f"capped to {self.isa}")
        if self.threads != "1":
            words.append(f"{self.threads} threads")
        return re.sub(r"[^a-z0-9]+", "-", " ".join(words).lower()).strip("-")

    def describe(self, isa: str) -> str:
        capped = "" if isa == self.best_isa else f" on an {self.best_isa} CPU"
        threads = f"{self.threads} thread{'' if self.threads == '1' else 's'}"
        return f"{self.cpu}, {isa}{capped}, {threads}, {self.compiler}"


@dataclass
class Benchmark:
    kernel: str
    layer: str
    flops: int
    executed: int
    pack_us: float
    us: list[float] = field(default_factory=list)
    pace_us: list[float] = field(default_factory=list)  # the machine's, beside each of `us`
    plugin: bool = False  # release 0.1.0 did not record it

    @property
    def name(self) -> str:
        return f"{self.kernel}/{self.layer}"

    @property
    def family(self) -> str:
        first = self.kernel.split("_")[0]
        is_built_in = not self.plugin and first in FAMILIES and self.isa in ISAS_FROM_THE_BEST
        return first if is_built_in else "plugin"

    @property
    def is_int8(self) -> bool:
        return self.family != "plugin" and "int8" in self.kernel.split("_")

    @property
    def isa(self) -> str:
        return self.kernel.split("_")[-1]

    @property
    def median_us(self) -> float:
        return median(self.us)

    @property
    def gflops(self) -> float:
        return self.flops / self.median_us / 1000


@dataclass
class Result:
    context: Context
    peak_gflops: dict[str, float]  # of one core, for each instruction set
    benchmarks: list[Benchmark]

    def of_type(self, int8: bool) -> "Result":
        """The FMA peak says nothing about integers, so their part has none."""
        rows = [row for row in self.benchmarks if row.is_int8 == int8]
        return Result(self.context, {} if int8 else self.peak_gflops, rows)


def write_result(result: Result, path: Path) -> None:
    """One benchmark a line, and the file whole or not at all."""
    head = {"format": FORMAT, "version": VERSION, "context": asdict(result.context)}
    head["peak_gflops"] = result.peak_gflops
    rows = [json.dumps(asdict(row), separators=(",", ":")) for row in result.benchmarks]
    text = json.dumps(head)[:-1] + ', "benchmarks": [\n' + ",\n".join(rows) + "\n]}\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(path.name + ".part")
    temporary.write_text(text)
    temporary.replace(path)


def is_positive(value: object) -> bool:
    return isinstance(value, int | float) and 0 < value < math.inf


def known_fields(kind: type, values: dict[str, Any]) -> dict[str, Any]:
    """Fields that a later release adds to this version are ignored."""
    return {known.name: values[known.name] for known in fields(kind)}


def parse_benchmark(values: dict[str, Any]) -> Benchmark:
    row = Benchmark(**known_fields(Benchmark, {"plugin": False, **values}))
    if not (isinstance(row.kernel, str) and isinstance(row.layer, str)):
        raise ValueError(f"{row.name} is not a name")
    if not row.us or len(row.us) != len(row.pace_us):
        raise ValueError(f"{row.name} needs samples, each with a pace")
    if not all(map(is_positive, [row.flops, row.pack_us, *row.us, *row.pace_us])):
        raise ValueError(f"{row.name} holds something other than a positive number")
    if not (row.executed == 0 or is_positive(row.executed)):
        raise ValueError(f"{row.name} has no count of executed operations")
    return row


def parse_context(values: dict[str, Any]) -> Context:
    facts = known_fields(Context, values)
    if not all(isinstance(fact, str) for fact in facts.values()):
        raise ValueError("its context holds something other than text")
    if not re.fullmatch("[1-9][0-9]{0,5}", facts["threads"]):
        raise ValueError(f"{facts['threads']!r} is not a number of threads")
    return Context(**facts)


def parse_peaks(values: dict[str, Any]) -> dict[str, float]:
    if not all(map(is_positive, values.values())):
        raise ValueError("a peak is something other than a positive number")
    return values


def parse_result(document: Any) -> Result:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it was not written by 'scripts/bench save'")
    if document["version"] != VERSION:
        raise ValueError(f"it has version {document['version']!r}; this release reads {VERSION}")
    return Result(
        context=parse_context(document["context"]),
        peak_gflops=parse_peaks(dict(document["peak_gflops"])),
        benchmarks=[parse_benchmark(row) for row in document["benchmarks"]],
    )


def read_result(path: Path) -> Result:
    try:
        return parse_result(json.loads(path.read_bytes()))
    except KeyError as error:
        raise TrackError(f"cannot use {path}: it lacks {error}") from error
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise TrackError(f"cannot use {path}: {error}") from error
