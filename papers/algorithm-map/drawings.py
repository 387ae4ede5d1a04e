"""The map of winners, and error against speed, as SVG."""

import math
from html import escape

from cells import CACHES, PANELS, Cell, Cells, Panel

COLOURS = {"im2col": "#e69f00", "direct": "#0072b2", "winograd": "#009e73", "fft": "#7b4fa3"}
CELL_WIDTH, CELL_HEIGHT = 46, 24
LABEL_WIDTH = 104
NOTABLE_LOSS = 1.15


def text(x: float, y: float, words: object, style: str = "") -> str:
    named = f' class="{style}"' if style else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{named}>{escape(str(words))}</text>'


def document(width: int, height: int, parts: list[str]) -> str:
    style = "text{font:12px sans-serif;text-anchor:middle}.end{text-anchor:end}"
    style += ".start{text-anchor:start}.title{font-weight:bold}path{stroke:#ddd}"
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
    page = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([head, f"<style>{style}</style>", page, "".join(parts), "</svg>\n"])


def legend(x: int, y: int) -> list[str]:
    parts = []
    for index, (family, colour) in enumerate(COLOURS.items()):
        parts.append(f'<circle cx="{x + 100 * index}" cy="{y - 4}" r="6" fill="{colour}"/>')
        parts.append(text(x + 100 * index + 11, y, family, "start"))
    return parts


def draw_cell(x: int, y: int, cell: Cell) -> str:
    """The further ahead the winner is, the stronger its colour."""
    lead = cell.lead()
    strength = 0.2 + 0.55 * min(math.log(lead or 1, 8), 1)
    label = "only" if lead is None else f"{lead:.1f}" if lead < 9.95 else f"{lead:.0f}"
    label += "*" * (cell.rules_loss() > NOTABLE_LOSS)
    box = f'<rect x="{x}" y="{y}" width="{CELL_WIDTH - 2}" height="{CELL_HEIGHT - 2}"'
    box += f' fill="{COLOURS[cell.rows[0]["family"]]}" opacity="{strength:.2f}"/>'
    return box + text(x + CELL_WIDTH / 2 - 1, y + 15, label)


def draw_panel(left: int, top: int, panel: Panel, caches: str, cells: Cells) -> list[str]:
    middle = left + CELL_WIDTH * len(panel.filters) / 2
    parts = [text(middle, top, f"{panel.title}: {caches}", "title")]
    for column, taps in enumerate(panel.filters):
        label = f"{taps}x{taps}" if panel.lines[0].height > 1 else taps
        parts.append(text(left + CELL_WIDTH * (column + 0.5), top + 17, label))
    for index, line in enumerate(panel.lines):
        y = top + 23 + CELL_HEIGHT * index
        parts.append(text(left - 6, y + 15, line.label, "end"))
        for column, taps in enumerate(panel.filters):
            parts.append(draw_cell(left + CELL_WIDTH * column, y, cells[caches, line, taps]))
    return parts


def draw_map(cells: Cells) -> str:
    width = LABEL_WIDTH + CELL_WIDTH * max(len(panel.filters) for panel in PANELS)
    parts, top = legend(width - 150, 20), 50
    for panel in PANELS:
        for side, caches in enumerate(CACHES):
            parts += draw_panel(LABEL_WIDTH + side * width, top, panel, caches, cells)
        top += 48 + CELL_HEIGHT * len(panel.lines)
    return document(len(CACHES) * width + 16, top - 12, parts)


def draw_errors(cells: Cells) -> str:
    """A dot for each family's fastest kernel on each warm layer, on logarithmic axes."""
    left, right, top, bottom = 70, 820, 36, 356
    dots = [
        (row["family"], math.log10(row["gflops"]), math.log10(row["error"]))
        for (caches, _, _), cell in cells.items()
        for row in cell.best_of_families()
        if caches == "warm" and row["error"] > 0
    ]
    slowest, fastest = math.floor(min(d[1] for d in dots)), math.ceil(max(d[1] for d in dots))
    least, most = math.floor(min(d[2] for d in dots)), math.ceil(max(d[2] for d in dots))

    def across(power: float) -> int:
        return round(left + (right - left) * (power - slowest) / (fastest - slowest))

    def up(power: float) -> int:
        return round(bottom - (bottom - top) * (power - least) / (most - least))

    parts = [*legend(270, 20), text(left - 8, 20, "Error", "end")]
    parts.append(text((left + right) / 2, bottom + 38, "Effective GFLOP/s"))
    for power in range(slowest, fastest + 1):
        parts.append(f'<path d="M{across(power)} {top}V{bottom}"/>')
        parts.append(text(across(power), bottom + 18, f"{10.0**power:,g}"))
    for power in range(least, most + 1):
        parts.append(f'<path d="M{left} {up(power)}H{right}"/>')
        parts.append(text(left - 8, up(power) + 4, f"1e{power}", "end"))
    for family, colour in COLOURS.items():
        marks = (
            f'<circle cx="{across(speed)}" cy="{up(error)}" r="3"/>'
            for name, speed, error in dots
            if name == family
        )
        parts += [f'<g fill="{colour}" fill-opacity=".65">', *marks, "</g>"]
    return document(right + 32, bottom + 50, parts)
