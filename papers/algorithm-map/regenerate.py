"""Races the families with `convoy study`, and writes the page and its two drawings."""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

from cells import CACHES, PANELS, ROUNDS, Cells, ask, race
from drawings import COLOURS, NOTABLE_LOSS, draw_errors, draw_map

PAGE = """# Which algorithm wins where

`scripts/algorithm-map` writes this page from [`convoy study`](../../docs/study.md), which checks
each kernel and then times it in {rounds} alternating rounds. These figures are from one core of
this machine: {cpu}, {isa}, {compiler}.

Each layer has stride 1, keeps its image's size, and has as many output channels as input channels.
**Warm** layers run again and again. **Cold** ones have their weights evicted from every cache
before each call, as in a large network. Depthwise layers race the depthwise, grouped and
[FFT](../fft.md) kernels alone, since the others would leave all lanes but one idle.

## The map

A cell has the colour of the fastest family. Its number is how many times faster that is than the
next family, or "only" if no other was raced. With so few rounds, a lead under about 1.2 is a tie. A
star marks where the rule, which times nothing, chose a family that was over {loss:.0%} slower.

![The fastest family, by filter, channels and image](map.svg)

## By family

Each family counts with its fastest kernel on each layer. [Error](../naive.md#error) is
relative to the largest output.

| Family | Layers taken | Wins, warm | Wins, cold | Median error | Largest error |
|---|--:|--:|--:|--:|--:|
{families}

The rule chose an FFT on {chosen} layers. It was the fastest family on {right[warm]} of those when
warm, and on {right[cold]} when cold.

## Error against speed

A dot is one family on one warm layer. Speed counts the direct algorithm's operations.

![Error against effective speed](errors.svg)
"""


def family_row(family: str, cells: Cells) -> str:
    errors = [
        row["error"]
        for key, cell in cells.items()
        for row in cell.best_of_families()
        if key[0] == "warm" and row["family"] == family
    ]
    wins = [
        sum(key[0] == caches and cell.rows[0]["family"] == family for key, cell in cells.items())
        for caches in CACHES
    ]
    figures = [len(errors), *wins, f"{median(errors):.1e}", f"{max(errors):.1e}"]
    return f"| `{family}` | {' | '.join(map(str, figures))} |"


def write_page(machine: dict[str, Any], cells: Cells) -> str:
    chosen = [
        (line, taps)
        for panel in PANELS
        for line in panel.lines
        for taps in panel.filters
        if cells["warm", line, taps].by_rule == "fft"
    ]
    right = {
        caches: sum(cells[caches, line, taps].rows[0]["family"] == "fft" for line, taps in chosen)
        for caches in CACHES
    }
    return PAGE.format(
        **machine,
        rounds=ROUNDS,
        loss=NOTABLE_LOSS - 1,
        families="\n".join(family_row(family, cells) for family in COLOURS),
        chosen=len(chosen),
        right=right,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--convoy", type=Path, required=True)
    parser.add_argument("--isa", help="the instruction set (default: this CPU's best)")
    parser.add_argument("--output-dir", type=Path, default=Path(__file__).resolve().parent)
    arguments = parser.parse_args()
    try:
        arguments.output_dir.mkdir(parents=True, exist_ok=True)
        machine, cells = race(
            arguments.convoy, arguments.isa or ask(arguments.convoy, "", "info")["isa"]
        )
        files = {
            "README.md": write_page(machine, cells),
            "map.svg": draw_map(cells),
            "errors.svg": draw_errors(cells),
        }
        for name, content in files.items():
            (arguments.output_dir / name).write_text(content, encoding="utf-8")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"algorithm-map: {error}")


if __name__ == "__main__":
    main()
