"""Tells a change in the code from a change in the machine.

A neighbour on the core can halve a kernel's speed, and by how much depends on the kernel. So a
sample is only ever compared with samples that were taken at nearly the same pace. The change is
the median over all such pairs, and it counts if it is both large and well clear of their scatter.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from result import Benchmark, Result, TrackError

SAME_PACE = math.log(1.05)
FEWEST_SAMPLES = 6  # on each side, with a partner on the other
LEAST_SCATTER = 0.03  # a few samples may agree by luck
DRIFT = 0.25  # of the scatter: what the pace misses (a crowded L3) and no count averages out
BEYOND_ANY_DRIFT = math.log(4)
STANDARD_ERRORS = 4  # a full result has hundreds of chances to raise a false alarm
ALL_LAYERS = "all layers"


@dataclass(frozen=True)
class Change:
    """In logarithms of new time over old."""

    kernel: str
    layer: str
    size: float
    error: float

    @property
    def noise(self) -> float:
        return STANDARD_ERRORS * self.error

    def is_real(self, threshold: float) -> bool:
        return abs(self.size) > max(math.log1p(threshold), self.noise)


@dataclass
class Comparison:
    changes: list[Change]
    undecided: list[str]  # too few samples at a like pace
    only_old: list[str]
    only_new: list[str]


def paced_logs(row: Benchmark) -> list[tuple[float, float]]:
    """Of each sample's pace, and of its time over that."""
    return [
        (math.log(pace), math.log(us / pace)) for us, pace in zip(row.us, row.pace_us, strict=True)
    ]


def gross_change(old: Benchmark, new: Benchmark) -> Change | None:
    """Needs no pace. The slower a kernel gets, the fewer samples it has time for."""
    if abs(size := math.log(min(new.us)) - math.log(min(old.us))) <= BEYOND_ANY_DRIFT:
        return None
    return Change(old.kernel, old.layer, size, BEYOND_ANY_DRIFT / STANDARD_ERRORS)


def change_between(old: Benchmark, new: Benchmark) -> Change | None:
    after = paced_logs(new)
    pairs = [
        (i, j, new_time - old_time)
        for i, (old_pace, old_time) in enumerate(paced_logs(old))
        for j, (new_pace, new_time) in enumerate(after)
        if abs(new_pace - old_pace) <= SAME_PACE
    ]
    counts = [len({pair[side] for pair in pairs}) for side in (0, 1)]
    if min(counts) < FEWEST_SAMPLES:
        return gross_change(old, new)
    size = median(difference for _, _, difference in pairs)
    # A standard deviation from the median deviation, which outliers cannot move. A pair holds the
    # scatter of two samples. Few samples also say little about it, hence the 3 taken from them.
    pair_scatter = 1.48 * median(abs(difference - size) for _, _, difference in pairs)
    scatter = max(pair_scatter / math.sqrt(2), LEAST_SCATTER)
    error = scatter * math.sqrt(DRIFT**2 + sum(1 / (count - 3) for count in counts))
    return Change(old.kernel, old.layer, size, error)


def pooled(parts: list[Change]) -> Change:
    """Weights each part by how little noise it has."""
    weight = sum(part.error**-2 for part in parts)
    size = sum(part.size * part.error**-2 for part in parts) / weight
    return Change(parts[0].kernel, ALL_LAYERS, size, error=weight**-0.5)


def pooled_by_kernel(changes: list[Change]) -> list[Change]:
    """Together, a kernel's layers can show what none of them shows alone."""
    by_kernel = defaultdict(list)
    for change in changes:
        by_kernel[change.kernel].append(change)
    return [pooled(parts) for parts in by_kernel.values() if len(parts) > 1]


def compare(old: Result, new: Result) -> Comparison:
    for fact in ("cpu", "threads"):
        was, now = getattr(old.context, fact), getattr(new.context, fact)
        if was != now:
            raise TrackError(f"the results differ in {fact}: {was} and {now}")
    before = {row.name: row for row in old.benchmarks}
    after = {row.name: row for row in new.benchmarks}
    shared = {name: change_between(before[name], after[name]) for name in before if name in after}
    if not shared:
        raise TrackError("the results have no benchmark in common")
    changes = [change for change in shared.values() if change]
    if not changes:
        raise TrackError("too few samples were taken at a like pace; save with more --seconds")
    return Comparison(
        changes=pooled_by_kernel(changes) + changes,
        undecided=[name for name, change in shared.items() if not change],
        only_old=[name for name in before if name not in after],
        only_new=[name for name in after if name not in before],
    )


def report(comparison: Comparison, threshold: float, everything: bool) -> bool:
    """Prints the changes, and returns whether any is a regression."""
    for change in sorted(comparison.changes, key=lambda change: -change.size):
        verdict = "SLOWER" if change.size > 0 else "faster"
        if change.is_real(threshold) or everything:
            print(
                f"{verdict if change.is_real(threshold) else 'same':7} {change.kernel:28}"
                f" {change.layer:22} {math.expm1(change.size):+7.1%} time,"
                f" noise {math.expm1(change.noise):.1%}"
            )
    for label, names in [
        ("with too few samples at a like pace to judge", comparison.undecided),
        ("only in the old result", comparison.only_old),
        ("only in the new result", comparison.only_new),
    ]:
        if names:
            print(f"{len(names)} {label}" + (f": {' '.join(names)}" if everything else ""))
    single = [change for change in comparison.changes if change.layer != ALL_LAYERS]
    real = [change for change in comparison.changes if change.is_real(threshold)]
    slower = sum(change.size > 0 for change in real)
    print(
        f"{len(single)} benchmarks judged, with a median noise of"
        f" {math.expm1(median(change.noise for change in single)):.1%}:"
        f" {slower} slower, {len(real) - slower} faster"
    )
    return slower > 0
