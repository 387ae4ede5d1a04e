"""One side of a race, in a process of its own that is stopped between its turns.

A runtime's idle threads spin for a while, and would take cores from the next side. A stopped
process cannot. Separate processes also let two builds of one shared library race each other.
"""

import ctypes
import multiprocessing
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Self, TextIO

PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Session:
    """A loaded network, with its input in place."""

    run: Callable[[], object]
    read_output: Callable[[], Any]  # of the last run, in ONNX's layout
    keep: object = None  # memory that the runtime points into
    check_turn: Callable[[], None] = lambda: None  # raises if the last turn's time is unfair


# Raises if the output is wrong. May return its distance from the right one.
Check = Callable[[Any], float | None]


class SideError(Exception):
    """A side could not load the network, gave the wrong output, or crashed."""


def silence(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def call_times(run: Callable[[], object], seconds: float) -> list[float]:
    """Calls `run` for that long, and at least once."""
    times: list[float] = []
    now = time.perf_counter()
    end = now + seconds
    while now < end or not times:
        start = now
        run()
        now = time.perf_counter()
        times.append(now - start)
    return times


def serve(connection: Connection, load: Callable[[], Session], check: Check) -> None:
    """Sends the check's result. Then answers each turn's length with its median call, both in
    seconds. Text is an error."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # never linger as a stopped orphan
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    silence(sys.stdout)  # some runtimes print, and standard output is the report's
    try:
        session = load()
        for _ in range(2):  # the second run shows whether the first overwrote its input
            session.run()
        connection.send(check(session.read_output()) or 0.0)
        while True:
            seconds = connection.recv()
            call_times(session.run, seconds / 4)  # brings back the caches and wakes the threads
            times = call_times(session.run, seconds * 3 / 4)
            session.check_turn()
            connection.send(statistics.median(times))
    except Exception as error:
        connection.send(" ".join(str(error).split()) or repr(error))


class Worker:
    def __init__(self, load: Callable[[], Session], check: Check) -> None:
        """Returns once the side has loaded the network, and its output has passed `check`."""
        self.connection, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        self.process = context.Process(target=serve, args=(theirs, load, check), daemon=True)
        self.process.start()
        assert self.process.pid
        self.pid = self.process.pid
        theirs.close()
        try:
            self.distance = self.await_answer()
        except BaseException:
            self.close()
            raise

    def await_answer(self) -> float:
        try:
            answer = self.connection.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            raise SideError(f"its process ended with status {self.process.exitcode}") from None
        if isinstance(answer, str):
            raise SideError(answer)
        os.kill(self.pid, signal.SIGSTOP)
        # WNOWAIT leaves the status of a process that died meanwhile for `join` to collect.
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return answer

    def take_turn(self, seconds: float) -> float:
        with suppress(ConnectionError):  # the missing answer reports a process that has died
            self.connection.send(seconds)
        os.kill(self.pid, signal.SIGCONT)
        return self.await_answer()

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
