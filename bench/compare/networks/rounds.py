"""The sides take turns in short rounds, by the same rules as in ../race.c."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import NamedTuple

from worker import Check, Session, SideError, Worker


class Side(NamedTuple):
    load: Callable[[], Session]
    check: Check


class Outcome(NamedTuple):
    times: dict[str, list[float]]  # the seconds of each side that finished, by round
    distances: dict[str, float]  # what their checks returned
    failures: dict[str, str]  # why each other side failed


def run_rounds(sides: Mapping[str, Side], rounds: int, turn_seconds: float) -> Outcome:
    failures: dict[str, str] = {}
    workers: dict[str, Worker] = {}
    with ExitStack() as stack:
        for side in sides:  # one at a time, so that nothing disturbs convoy's tuner
            try:
                workers[side] = stack.enter_context(Worker(*sides[side]))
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
    return Outcome(times, {side: workers[side].distance for side in times}, failures)
