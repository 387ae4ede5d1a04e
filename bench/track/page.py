"""The page that shows a result."""

from pathlib import Path

from charts import peak_of, rows_by_layer, write_charts
from result import ISAS_FROM_THE_BEST, Benchmark, Result, TrackError


def winner_line(row: Benchmark, peak: float) -> str:
    share = row.executed / row.median_us / 1000 / peak
    return (
        f"| {row.layer} | `{row.kernel}` | {row.median_us:,.1f} | {row.gflops:.0f} | {share:.0%}"
        f" | {row.executed / row.flops:.2f} | {row.pack_us:,.0f} | {len(row.us)} |"
    )


def section(result: Result, isa: str) -> str:
    peak = peak_of(result, isa)
    lines = "\n".join(winner_line(rows[0], peak) for rows in rows_by_layer(result, isa).values())
    return f"""## {isa}

{result.context.describe(isa)}. The FMA peak is {peak:.0f} GFLOP/s.

| Layer | Fastest kernel | µs | GFLOP/s | Of peak | Executed / nominal | Packing, µs | Samples |
| --- | --- | --: | --: | --: | --: | --: | --: |
{lines}

![Every {isa} kernel on every layer]({isa}.svg)
"""


def int8_line(row: Benchmark) -> str:
    return (
        f"| {row.layer} | `{row.kernel}` | {row.median_us:,.1f} | {row.gflops:.0f}"
        f" | {row.pack_us:,.0f} | {len(row.us)} |"
    )


def int8_section(result: Result, isa: str) -> str:
    lines = "\n".join(int8_line(rows[0]) for rows in rows_by_layer(result, isa).values())
    return f"""## {isa} in 8 bits

| Layer | Fastest kernel | µs | GOP/s | Packing, µs | Samples |
| --- | --- | --: | --: | --: | --: |
{lines}

![Every 8-bit {isa} kernel on every layer]({isa}-int8.svg)
"""


def write_page(result: Result, folder: Path) -> None:
    measured = {row.isa for row in result.benchmarks if row.family != "plugin"}
    measured = (measured or {result.context.isa}) & set(result.peak_gflops)
    isas = [isa for isa in ISAS_FROM_THE_BEST if isa in measured]
    if not isas or not result.benchmarks:
        raise TrackError("the result has no kernel to draw")
    folder.mkdir(parents=True, exist_ok=True)
    floats, int8 = result.of_type(int8=False), result.of_type(int8=True)
    write_charts(floats, int8, isas, folder)
    context = result.context
    parts = [section(floats, isa) for isa in isas if rows_by_layer(floats, isa)]
    if rows_by_layer(floats, isas[0]):
        parts.insert(0, "![The fastest kernel of each family on each layer](headline.svg)\n")
    parts += [int8_section(int8, isa) for isa in isas if rows_by_layer(int8, isa)]
    sections = "\n".join(parts)
    (folder / "README.md").write_text(
        f"""# Kernels on {context.cpu}

Measured by `scripts/bench save` on {context.date}, with convoy {context.convoy}
(commit {context.commit}). Times and the FMA peak are medians over the run;
packing is timed once.
GFLOP/s counts the direct algorithm's operations, so it is effective for Winograd;
"of peak" counts those executed.

{sections}""",
        encoding="utf-8",
    )
