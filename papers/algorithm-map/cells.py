"""The layers of the map, and what `convoy study` finds on each."""

import json
import os
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Row = dict[str, Any]

FILTERS = (3, 5, 7, 9, 13, 21, 31)
TAPS = (3, 7, 15, 31, 63, 255, 1023)
IMAGES = (14, 28, 56)
SIGNAL = 4096
ROUNDS = 5
CACHES = ("warm", "cold")

# On a depthwise layer, the other kernels use one lane of each vector and would take minutes.
DEPTHWISE_KERNELS = ("direct_grouped", "direct_depthwise*", "fft*")


@dataclass(frozen=True)
class Line:
    """One row of cells: the same layer with each size of filter."""

    label: str
    channels: int
    depthwise: bool
    height: int
    width: int

    def shape(self, taps: int) -> str:
        image = f"1x{self.channels}x{self.height}x{self.width}"
        size = f"{taps}x{taps}" if self.height > 1 else f"1x{taps}"
        groups = self.channels if self.depthwise else 1
        return f"{image},k={self.channels},f={size},p=same,g={groups}"


@dataclass(frozen=True)
class Panel:
    title: str
    filters: tuple[int, ...]
    lines: tuple[Line, ...]


def image_panel(channels: int, depthwise: bool) -> Panel:
    title = f"{'Depthwise' if depthwise else 'Dense'}, {channels} channel{'s' * (channels > 1)}"
    lines = (Line(f"{side}x{side}", channels, depthwise, side, side) for side in IMAGES)
    return Panel(title, FILTERS, tuple(lines))


PANELS = (
    image_panel(1, False),
    image_panel(8, False),
    image_panel(32, False),
    image_panel(128, True),
    Panel(
        f"1-D, {SIGNAL:,} samples",
        TAPS,
        (
            Line("1 channel", 1, False, 1, SIGNAL),
            Line("16 dense", 16, False, 1, SIGNAL),
            Line("64 depthwise", 64, True, 1, SIGNAL),
        ),
    ),
)


@dataclass(frozen=True)
class Cell:
    """One layer's rows, the fastest first, and the family that the rule picks for it."""

    rows: list[Row]
    by_rule: str

    def best_of_families(self) -> list[Row]:
        best: dict[str, Row] = {}
        for row in self.rows:
            best.setdefault(row["family"], row)
        return list(best.values())

    def lead(self) -> float | None:
        """How many times faster the winner is than any other family."""
        best = self.best_of_families()
        return best[0]["ratio"] / best[1]["ratio"] if len(best) > 1 else None

    def rules_loss(self) -> float:
        """How many times faster the winning family is than the rule's."""
        best = self.best_of_families()
        chosen = next(row for row in best if row["family"] == self.by_rule)
        return float(best[0]["ratio"] / chosen["ratio"])


Cells = dict[tuple[str, Line, int], Cell]


def ask(convoy: Path, isa: str, *arguments: str) -> dict[str, Any]:
    plain = {name: text for name, text in os.environ.items() if not name.startswith("CONVOY_")}
    plain |= {"CONVOY_ISA": isa, "CONVOY_TUNING": "off"}
    command = [str(convoy), *arguments, "--json"]
    done = subprocess.run(command, env=plain, stdout=subprocess.PIPE, check=True)
    return dict(json.loads(done.stdout))


@cache
def family_by_rule(convoy: Path, isa: str, shape: str) -> str:
    timing = ask(convoy, isa, "time", "--conv", shape, "--iterations", "1", "--warmup", "0")
    return str(timing["kernel"]).split("_")[0]


def race(convoy: Path, isa: str) -> tuple[dict[str, Any], Cells]:
    """Returns the machine, and a cell for each state of the caches, line and filter."""
    cells: Cells = {}
    study: dict[str, Any] = {}
    for panel in PANELS:
        for line in panel.lines:
            names = DEPTHWISE_KERNELS if line.depthwise else ("*",)
            options = ["--kernel", ",".join(f"{name}_{isa}" for name in names)]
            options += ["--rounds", str(ROUNDS), "--peer", "off"]
            for caches in CACHES:
                cold = ["--cold"] * (caches == "cold")
                study = ask(convoy, isa, "study", *map(line.shape, panel.filters), *options, *cold)
                for index, taps in enumerate(panel.filters):
                    rows = [row for row in study["rows"] if row["layer_index"] == index]
                    rows.sort(key=lambda row: -row["ratio"])
                    cells[caches, line, taps] = Cell(
                        rows, family_by_rule(convoy, isa, rows[0]["shape"])
                    )
    return study, cells
