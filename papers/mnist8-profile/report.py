"""The study's page and its heap graph. Every figure of ours comes from the findings."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

from findings import REPEATS, Findings, cost_of, cost_of_convolutions, peak, total
from firmware import Firmware
from matplotlib import rc_context
from matplotlib.figure import Figure
from profilers import ProcessTime, Profile

PUBLISHED = "Z-Ant (published)"
MICROCONTROLLER_HEADING = "## On a Cortex-M4"
# Code without a name, what runs main, and a recursion's inner levels, which its first includes.
HIDDEN = re.compile(r"^0x|^\(below main\)|^__libc_start|^main$|'\d+$")


def table(heading: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["--:"] * (len(heading) - text_columns)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, rule, *rows])


def kilobytes(count: int) -> str:
    return f"{count / 1024:.1f} KB"


def share_and_calls(instructions: int, calls: int, whole: int) -> str:
    return f"{instructions / whole:.1%} in {calls:,} call{'' if calls == 1 else 's'}"


def overview_row(found: Findings) -> list[str]:
    process = found.processes[0]
    convolutions = cost_of_convolutions(found.prediction)
    (_, name), cost = max(found.prediction.items(), key=lambda item: (item[1].calls, item[1].own))
    return [
        found.variant.name,
        f"{total(process):,}",
        f"{total(found.prediction):,}",
        share_and_calls(convolutions.inclusive, convolutions.calls, total(process)),
        f"`{name}`, {share_and_calls(cost.own, cost.calls, total(process))}",
        kilobytes(peak(found.heaps[0])),
    ]


def overview(studies: list[Findings]) -> str:
    heading = ["Variant", "Instructions, process", "Instructions, prediction", "Convolution"]
    heading += ["Most called in the prediction", "Heap peak"]
    published = [PUBLISHED, "", "", "about 35% in 2 calls"]
    published += ["index flattening, about 18% in about 27,000 calls", "233.4 KB"]
    return table(heading, [*map(overview_row, studies), published])


def time_row(name: str, times: list[ProcessTime]) -> list[str]:
    walls = [time.wall_ms for time in times]
    return [
        name,
        f"{mean(walls):.2f}",
        f"{min(walls):.2f} to {max(walls):.2f}",
        f"{mean(time.user_ms for time in times):.2f}",
        f"{mean(time.system_ms for time in times):.2f}",
    ]


def process_times(studies: list[Findings], empty: list[ProcessTime]) -> str:
    rows = [time_row(found.variant.name, found.times) for found in studies]
    rows += [time_row("an empty C program", empty), [PUBLISHED, "6.2", "", "5.3", "0.9"]]
    return table(["Variant", "Wall, ms", "Range", "User, ms", "System, ms"], rows)


def microcontroller(firmware: dict[tuple[str, str], Firmware], facts: dict[str, str]) -> str:
    heading = ["Type", "Optimised for", "Instructions", "Flash", "RAM", "Of which stack"]
    rows = [
        [
            *variant,
            f"{found.instructions:,}",
            *map(kilobytes, [found.flash_bytes, found.ram_bytes, found.stack_bytes]),
        ]
        for variant, found in firmware.items()
    ]
    return f"""{MICROCONTROLLER_HEADING}

[`examples/cortex-m`](../../examples/cortex-m) runs the model as standalone `scalar` code, on bare
metal under QEMU. It is built by GCC {facts["arm_gcc"]}, with `-O2` for speed and `-Os` for size.
The fp32 model is {facts["model"]}, and the int8 one is the built-in MNIST-8, quantised.
These figures do not depend on the machine above: `--only-cortex-m` takes them again on any other.

{table(heading, rows, text_columns=2)}

Instructions are those of one prediction. QEMU does not model how long each takes, so they give no
time. Flash is the whole image. RAM is all variables, the input among them, and the deepest that the
stack reached. There is no heap.
"""


def replace_microcontroller(page: str, text: str) -> str:
    before, heading, after = page.partition("\n## Repeatability")
    return before.partition(MICROCONTROLLER_HEADING)[0].rstrip() + f"\n\n{text}{heading}{after}"


def repeat_row(found: Findings) -> list[str]:
    columns = [
        [total(process) for process in found.processes],
        [cost_of(process, found.variant.prediction).inclusive for process in found.processes],
        [peak(heap) for heap in found.heaps],
    ]
    return [found.variant.name, *(f"{max(values) - min(values):,}" for values in columns)]


def repeats(studies: list[Findings]) -> str:
    heading = ["Variant", "Instructions, process", "Instructions, prediction", "Heap peak, bytes"]
    return table(heading, map(repeat_row, studies))


def functions(profile: Profile, count: int) -> str:
    whole = total(profile)
    named = [item for item in profile.items() if not HIDDEN.search(item[0][1])]
    costliest = sorted(named, key=lambda item: -item[1].inclusive)[:count]
    rows = [
        [
            f"`{name}`",
            "" if file == "???" else "/".join(Path(file).parts[-2:]),
            f"{cost.inclusive:,}",
            f"{cost.inclusive / whole:.1%}",
            f"{cost.own:,}",
            f"{cost.calls:,}",
        ]
        for (file, name), cost in costliest
    ]
    return table(["Function", "File", "Inclusive", "Share", "Self", "Calls"], rows, text_columns=2)


def section(found: Findings) -> str:
    return f"""### {found.variant.name}

The prediction alone:

{functions(found.prediction, 10)}

<details><summary>The whole process</summary>

{functions(found.processes[0], 20)}

</details>
"""


def write_page(
    studies: list[Findings],
    empty: list[ProcessTime],
    firmware: dict[tuple[str, str], Firmware],
    facts: dict[str, str],
) -> str:
    sections = "\n".join(map(section, studies))
    return f"""# A profile of one MNIST-8 prediction

`scripts/profile-study` writes this page from its own measurements.

One process loads {facts["model"]}, makes one prediction on one thread and exits
([predict.c](predict.c)). `CONVOY_KERNEL` forces each family in turn, and the rule picks within it.
The variant `compiled` is the same model through [`convoy compile`](../../docs/compiling.md), with
the rule's kernels ([compiled.c](compiled.c)).
The machine is {facts["cpu"]}, with {facts["compiler"]} and {facts["valgrind"]}.
Valgrind has no AVX-512, so callgrind and massif ran with `{facts["valgrind_isa"]}`;
the plain runs used `{facts["isa"]}`.

The last rows are from the published profile of the MNIST-8 library that Z-Ant generates, taken on
a Ryzen 5 3600. **The machines differ**, so the times are not a race; shares, calls and heap carry
over better. `compiled` is the like-for-like row. The others also pay for more shared libraries,
reading the model and packing its weights, so the prediction's own instructions have a column.

## Overview

Shares are of the whole process. A KB is 1,024 bytes.

{overview(studies)}

## Whole-process time

Means of {REPEATS} plain runs, taken in turns, from spawn to exit. Linux splits CPU time between
user and system by sampling, so for runs this short trust their sum more than either.

{process_times(studies, empty)}

## Heap

By massif, with the allocator's overhead. The dot is the peak.
`compiled` keeps its weights and scratch in static memory, which massif does not count.

![The heap of each variant over the life of the process](heap.svg)

{microcontroller(firmware, facts)}
## Repeatability

The largest minus the smallest value over {REPEATS} runs of each tool.

{repeats(studies)}

## Functions

By `valgrind --tool=callgrind --dump-instr=yes`, in instructions, sorted by inclusive cost.
An inlined function counts as part of its caller.

{sections}"""


def draw_heaps(studies: list[Findings], path: Path) -> None:
    figure = Figure(figsize=(9, 1.7 * len(studies) + 0.4), layout="constrained")
    panels = figure.subplots(len(studies), sharey=True, squeeze=False)[:, 0]
    for panel, found in zip(panels, studies, strict=True):
        heap = found.heaps[0]
        end = total(found.processes[0]) / 1e6
        millions = [snapshot.instructions / 1e6 for snapshot in heap]
        sizes = [snapshot.heap_bytes / 1024 for snapshot in heap]
        panel.fill_between(millions, sizes, step="post", color="#0072b2", alpha=0.6, linewidth=0)
        if peak(heap):
            panel.plot(millions[sizes.index(max(sizes))], max(sizes), "o", color="#d55e00")
        panel.set_title(f"{found.variant.name}: peak {kilobytes(peak(heap))}", loc="left")
        panel.set(ylabel="KB", xlim=(0, max([end, *millions])))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylim(0, 1.15 * max(peak(found.heaps[0]) for found in studies) / 1024)
    panels[-1].set_xlabel("Instructions executed, millions")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "convoy"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
