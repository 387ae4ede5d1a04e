"""`--without-vnni`: every side sees a CPU that has AVX2, but neither AVX-512 nor VNNI."""

import ctypes
import dataclasses
import os
from collections.abc import Callable
from pathlib import Path

from worker import Session

LIBRARY = Path(__file__).parents[3] / "build/bench/compare/avx2-only.so"


def hide_beyond_avx2() -> Callable[[], int]:
    """For the rest of this process. Returns a function that counts the CPUIDs since."""
    api = ctypes.CDLL(str(LIBRARY))
    if error := api.hide_beyond_avx2():
        raise RuntimeError(f"this machine cannot hide features from CPUID: {os.strerror(error)}")
    api.answered_questions.restype = ctypes.c_ulong
    return api.answered_questions


def open_capped(open_side: Callable[[Path], Session], folder: Path) -> Session:
    """An emulated CPUID is slow. So a side fails if it still asks after its first runs."""
    count_questions = hide_beyond_avx2()
    session = open_side(folder)
    for _ in range(2):
        session.run()
    asked = count_questions()

    def check_turn() -> None:
        if count_questions() != asked:
            raise RuntimeError("it executes CPUID while it runs, so hiding VNNI would slow it")

    return dataclasses.replace(session, check_turn=check_turn)
