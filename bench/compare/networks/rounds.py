"""The sides take turns in short rounds, by the same rules as in ../race.c."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from worker import Session, SideError, Worker


def run_rounds(
    sides: Mapping[str, Callable[[], Session]],
    check: Callable[[Any], None],
    rounds: int,
    turn_seconds: float,
) -> tuple[dict[str, list[float]], dict[str, str]]:
    """Returns the seconds of each side that finished, by round, and why each other side failed."""
    failures: dict[str, str] = {}
    workers: dict[str, Worker] = {}
    with ExitStack() as stack:
        for side, load in sides.items():  # one at a time, so that nothing disturbs convoy's tuner
            try:
                workers[side] = stack.enter_context(Worker(load, check))
            except SideError as error:
                failures[side] = str(error)
        times: dict[str, list[float]] = {side: [] for side in workers}
        for number in range(rounds):
            # Every other round runs backwards, so that a steady drift favours nobody.
            for side in list(reversed(times) if number % 2 else times):
                try:
                    times[side].append(workers[side].take_turn(turn_seconds))
                except SideError as error:
                    failures[side] = str(error)
                    del times[side]
    return times, failures
