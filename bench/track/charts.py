"""Draws a result: the headline chart, and every kernel on every layer."""

import math
from itertools import cycle
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from result import Benchmark, Result

COLOURS = {
    "naive": "#777777",
    "im2col": "#e69f00",
    "direct": "#0072b2",
    "winograd": "#009e73",
    "fft": "#7b4fa3",
}
MARKERS = {"naive": "x", "im2col": "s", "direct": "o", "winograd": "D", "fft": "^"}
PLUGIN_COLOUR = "#cc79a7"
PLUGIN_MARKERS = "*P^v<>Xph"
SPEED = "GFLOP/s, counting the direct algorithm's operations (effective for Winograd and FFT)"
INT8_SPEED = "GOP/s in 8 bits, counting the direct algorithm's operations (effective for Winograd)"
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "convoy",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def rows_by_layer(result: Result, isa: str) -> dict[str, list[Benchmark]]:
    """Fastest first. Every set's chart has the plugins, and naive as its baseline."""
    layers: dict[str, list[Benchmark]] = {}
    for row in result.benchmarks:
        if row.isa == isa or row.family in ("naive", "plugin"):
            layers.setdefault(row.layer, []).append(row)
    return {layer: sorted(rows, key=lambda row: row.median_us) for layer, rows in layers.items()}


def peak_of(result: Result, isa: str) -> float:
    """0 for 8-bit kernels."""
    return result.peak_gflops.get(isa, 0) * int(result.context.threads)


def draw_headline(result: Result, isa: str) -> Figure:
    layers = rows_by_layer(result, isa)
    figure = Figure(figsize=(9, 0.25 * len(layers) + 1.6), layout="constrained")
    axes = figure.subplots()
    for family, colour in COLOURS.items():
        best = {}
        for y, rows in enumerate(layers.values()):
            if speeds := [row.gflops for row in rows if row.family == family]:
                best[y] = max(speeds)
        style = {"color": colour, "marker": MARKERS[family], "clip_on": False, "zorder": 3}
        if best:
            axes.scatter(list(best.values()), list(best), s=30, label=family, **style)
    plugins = sorted({row.kernel for row in result.benchmarks if row.family == "plugin"})
    for plugin, marker in zip(plugins, cycle(PLUGIN_MARKERS)):
        ranked = enumerate(layers.values())
        own = {y: row.gflops for y, rows in ranked for row in rows if row.kernel == plugin}
        style = {"color": PLUGIN_COLOUR, "marker": marker, "clip_on": False, "zorder": 4}
        label = f" {plugin}"  # the legend would skip a name that starts with an underscore
        axes.scatter(list(own.values()), list(own), s=40, label=label, **style)
    peak = peak_of(result, isa)
    axes.axvline(peak, color="black", linestyle="--", linewidth=1, label=f"FMA peak, {peak:.0f}")
    axes.set_yticks(range(len(layers)), list(layers), fontsize=9)
    axes.set(xlabel=SPEED, xlim=(0, None), ylim=(len(layers) - 0.4, -0.6), axisbelow=True)
    axes.grid(color="#e8e8e8")
    axes.set_title(result.context.describe(isa), fontsize=9, color="#555555")
    figure.suptitle(f"The fastest kernel of each family{', and each plugin' if plugins else ''}")
    figure.legend(
        loc="outside lower center", ncols=4 if plugins else len(COLOURS) + 1, frameon=False
    )
    return figure


def draw_layer(axes: Axes, rows: list[Benchmark], isa: str, peak: float, slots: int) -> None:
    bars = axes.barh(
        [row.kernel.removesuffix("" if row.family == "plugin" else f"_{isa}") for row in rows],
        [row.gflops for row in rows],
        color=[COLOURS.get(row.family, PLUGIN_COLOUR) for row in rows],
    )
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
    labels = [f"{row.gflops:.{int(row.gflops < 10)}f}" for row in rows]
    axes.bar_label(bars, labels, padding=2, fontsize=8, bbox=backing)
    if peak:
        axes.axvline(peak, color="black", linestyle="--", linewidth=0.8, zorder=0)
    axes.set(xlim=(0, 1.2 * max(peak, rows[0].gflops)), ylim=(slots - 0.4, -0.6))
    axes.set_title(rows[0].layer, fontsize=10, fontweight="bold")
    axes.tick_params(labelsize=8)


def draw_variants(result: Result, isa: str) -> Figure:
    layers = list(rows_by_layer(result, isa).values())
    columns = min(4, len(layers))
    lines = math.ceil(len(layers) / columns)
    slots = [max(map(len, layers[line * columns :][:columns])) for line in range(lines)]
    figure = Figure(figsize=(14, 0.18 * sum(slots) + 0.6 * lines + 0.6), layout="constrained")
    grid = figure.add_gridspec(lines, columns, height_ratios=slots)
    for index, rows in enumerate(layers):
        axes = figure.add_subplot(grid[index])
        draw_layer(axes, rows, isa, peak_of(result, isa), slots[index // columns])
    legend = f"{SPEED}. The dashed line is the FMA peak" if peak_of(result, isa) else INT8_SPEED
    figure.suptitle(f"{result.context.describe(isa)}\n{legend}.")
    return figure


def write_charts(floats: Result, int8: Result, isas: list[str], folder: Path) -> None:
    """`isas` starts with the best. Either result may be empty."""
    with rc_context(STYLE):
        figures = {
            f"{isa}{suffix}": draw_variants(part, isa)
            for part, suffix in ((floats, ""), (int8, "-int8"))
            for isa in isas
            if rows_by_layer(part, isa)
        }
        if rows_by_layer(floats, isas[0]):
            figures["headline"] = draw_headline(floats, isas[0])
        for name, figure in figures.items():
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None, "Creator": None})
