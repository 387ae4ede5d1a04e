"""Racing kernels against each other."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from convoy import _native
from convoy._settings import (
    Accuracy,
    PathLike,
    Threads,
    make_settings,
    one_of,
    optional_text,
    whole_number,
)

Rows: TypeAlias = list[dict[str, Any]]

COLD = {False: 0, True: 1, "weights": 1, "all": 2}  # as convoy_study_cold


def encode(texts: PathLike | Iterable[PathLike]) -> tuple[bytes, ...]:
    return tuple(map(os.fsencode, [texts] if isinstance(texts, str | os.PathLike) else texts))


def run_interruptibly(work: Callable[[Callable[[], None]], Rows]) -> Rows:
    """Waits while another thread does the work, which gets a function to call between its steps.

    One step, such as the naive kernel on a large layer, can take minutes, and Python would act on
    Ctrl-C only after it. This way the caller goes on at once, and the work ends after that step.
    """
    rows: Future[Rows] = Future()
    abandoned = threading.Event()

    def poll() -> None:
        if abandoned.is_set():
            raise CancelledError

    def serve() -> None:
        try:
            rows.set_result(work(poll))
        except BaseException as error:
            rows.set_exception(error)

    worker = threading.Thread(target=serve, name="convoy.study", daemon=True)
    try:
        worker.start()
        rows.exception()  # waits
    finally:
        abandoned.set()
    worker.join()
    return rows.result()


def study(
    *layers: PathLike | Iterable[PathLike],
    kernels: str | Iterable[str] = (),
    baseline: str | None = None,
    cold: bool | Literal["weights", "all"] = False,
    shapes: Iterable[Sequence[int]] = (),
    seconds: float | None = None,
    rounds: int | None = None,
    threads: Threads = None,
    isa: str | None = None,
    accuracy: Accuracy = None,
) -> Rows:
    """Checks and times kernels on each layer, as `convoy study` does. Ctrl-C stops it.

    layers: SHAPEs, sweeps such as "1x{16,32}x28x28,k=64,f=3", and paths of models or list files.
    kernels: kernels, families or patterns such as "*_avx2". By default, all that take the layer.
    baseline: the kernel or family that each ratio is against.
    cold: evicts the weights from the caches before each call; "all" evicts every buffer.
    shapes: one for each input of a model with open dimensions, in order.
    seconds: the most time for each layer. rounds: an exact number of rounds instead.

    The other keywords are those of Model. Returns a dict for each kernel on each layer, with the
    fields of the command's JSON, ready for pandas.DataFrame. What was not measured is None.
    """
    work = partial(
        _native.run_study,
        tuple(text for group in layers for text in encode(group)),
        encode(kernels),
        tuple(np.empty(shape, np.uint8) for shape in shapes),
        make_settings(threads=threads, isa=isa, accuracy=accuracy, tuning=False),
        optional_text("baseline", baseline),
        one_of("cold", cold, COLD),
        0.0 if seconds is None else seconds,
        0 if rounds is None else whole_number("rounds", rounds, 1),
    )
    return run_interruptibly(work)
