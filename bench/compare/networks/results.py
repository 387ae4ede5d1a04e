"""From the times of each round to the report: a Markdown table, or one JSON document."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

CONVOY = "convoy"
CONVOY_FP32 = "convoy in fp32"  # the network that a quantised one was made from
NAME_WIDTH, NUMBER_WIDTH = 26, 7

Row = dict[str, Any]


def speedup(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Only times from the same round are compared, so a drifting machine favours nobody."""
    return statistics.median(their / our for our, their in zip(ours, theirs, strict=True))


def score(rounds: Mapping[str, Sequence[float]], peers: Iterable[str]) -> Row:
    """`rounds` has each side's seconds, by round. The fastest peer is the one to which convoy's
    ratio is lowest. Other builds and settings of convoy are not peers."""
    rivals = [side for side in rounds if side != CONVOY and CONVOY in rounds]
    ratios = {side: speedup(rounds[CONVOY], rounds[side]) for side in rivals}
    fastest = min((peer for peer in peers if peer in ratios), key=ratios.__getitem__, default=None)
    return {
        "median_us": {side: 1e6 * statistics.median(times) for side, times in rounds.items()},
        "ratios": ratios,
        "fastest_peer": fastest,
        "ratio": ratios[fastest] if fastest else None,
    }


def summarize(rows: Sequence[Row], combine: Callable[[list[float]], float]) -> Row:
    """Combines each kind of ratio over the rows that have it."""
    ratios: dict[str, list[float]] = {}
    for row in rows:
        for side, ratio in row.get("ratios", {}).items():
            ratios.setdefault(side, []).append(ratio)
    to_fastest = [row["ratio"] for row in rows if row.get("ratio")]
    return {
        "ratios": {side: combine(values) for side, values in ratios.items()},
        "ratio": combine(to_fastest) if to_fastest else None,
    }


def summaries(rows: Sequence[Row]) -> dict[str, Row]:
    return {
        "geometric_mean": {"name": "geometric mean"} | summarize(rows, statistics.geometric_mean),
        "minimum": {"name": "minimum"} | summarize(rows, min),
    }


def describe_race(setting: Mapping[str, Any]) -> str:
    threads = f"{setting['threads']} thread{'s' if setting['threads'] > 1 else ''}"
    ceiling = "with no instruction ceiling"
    if setting["without_vnni"]:
        ceiling = "with the CPU capped at AVX2 for every side: CPUID hides AVX-512 and VNNI"
    return (
        f"{setting['cpu']}; convoy {setting['convoy']} built by {setting['compiler']}, "
        f"with {setting['isa']} on {threads}.\n"
        f"Against {setting['peers']}, in {setting['type']}, on {threads}, {ceiling}.\n"
        f"Milliseconds, as medians of {setting['rounds']} alternating rounds of "
        f"{setting['turn_ms']} ms. A ratio, marked x, above 1 means that convoy is faster.\n"
    )


class Markdown:
    """A table that grows line by line. Its first column names the network."""

    def __init__(self, headings: Sequence[str], widths: Sequence[int]) -> None:
        self.headings, self.widths = ["network", *headings], [NAME_WIDTH, *widths]

    def line(self, cells: Sequence[str]) -> str:
        padded = [cell.rjust(width) for cell, width in zip(cells, self.widths, strict=True)]
        return f"| {' | '.join([cells[0].ljust(NAME_WIDTH), *padded[1:]])} |"

    def head(self) -> str:
        rules = ["-" * NAME_WIDTH, *("-" * (width - 1) + ":" for width in self.widths[1:])]
        return f"{self.line(self.headings)}\n{self.line(rules)}"


class Table(Markdown):
    """The times and ratios."""

    def __init__(self, rivals: Sequence[str]) -> None:
        self.rivals = rivals
        widths = [NUMBER_WIDTH, *(2 * NUMBER_WIDTH for _ in rivals), 12, 5]
        super().__init__([CONVOY, *rivals, "fastest peer", "ratio"], widths)

    def row(self, row: Row) -> str:
        def cell(side: str) -> str:
            time, ratio = row.get("median_us", {}).get(side), row.get("ratios", {}).get(side)
            parts = [f"{time / 1000:.2f}" if time else "", f"({ratio:.2f}x)" if ratio else ""]
            return "failed" if side in row.get("failures", {}) else " ".join(parts).strip()

        ratio = f"{row['ratio']:.2f}x" if row.get("ratio") else ""
        sides = map(cell, [CONVOY, *self.rivals])
        return self.line([row["name"], *sides, row.get("fastest_peer") or "", ratio])


def distance_table(sides: Sequence[str], rows: Sequence[Row]) -> str:
    table = Markdown(sides, [2 * NUMBER_WIDTH for _ in sides])
    lines = ["", "Each output's distance from ONNX Runtime's with its optimisations off:", ""]
    lines.append(table.head())
    for row in rows:
        found = row["distances"]
        cells = (f"{found[side]:.2%}" if side in found else "failed" for side in sides)
        lines.append(table.line([row["name"], *cells]))
    return "\n".join(lines)
