"""What the study measures for each way of running the model."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from profilers import Cost, ProcessTime, Profile, Program, Snapshot, callgrind, massif, time_process

REPEATS = 10
# Each kernel's entry point is named after it.
KERNEL_ENTRY = re.compile(r"convoy_(naive|im2col|winograd|direct)_\w+")


@dataclass(frozen=True)
class Variant:
    name: str
    under_valgrind: Program  # which has no AVX-512
    plain: Program
    prediction: str  # the function that makes it


@dataclass
class Findings:
    variant: Variant
    processes: list[Profile]
    prediction: Profile
    heaps: list[list[Snapshot]]
    times: list[ProcessTime] = field(default_factory=list)


def total(profile: Profile) -> int:
    return sum(cost.own for cost in profile.values())


def cost_of(profile: Profile, *names: str) -> Cost:
    costs = [cost for (_, name), cost in profile.items() if name in names]
    return Cost(
        own=sum(cost.own for cost in costs),
        inclusive=sum(cost.inclusive for cost in costs),
        calls=sum(cost.calls for cost in costs),
    )


def cost_of_convolutions(profile: Profile) -> Cost:
    return cost_of(profile, *(name for _, name in profile if KERNEL_ENTRY.fullmatch(name)))


def peak(heap: list[Snapshot]) -> int:
    return max((snapshot.heap_bytes for snapshot in heap), default=0)


def profile_variant(variant: Variant) -> Findings:
    """Counts don't depend on what else runs, so these share the cores."""
    repeats = [variant.under_valgrind] * REPEATS
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return Findings(
            variant=variant,
            processes=list(pool.map(callgrind, repeats)),
            prediction=callgrind(variant.under_valgrind, only_inside=variant.prediction),
            heaps=list(pool.map(massif, repeats)),
        )


def time_in_turns(programs: list[Program]) -> list[list[ProcessTime]]:
    """The first round only fills the page cache."""
    rounds = [[time_process(program) for program in programs] for _ in range(1 + REPEATS)]
    return [list(times) for times in zip(*rounds[1:], strict=True)]
