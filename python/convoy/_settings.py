"""The keywords that models, convolutions and studies share, as the dispatcher's options."""

import operator
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

PathLike: TypeAlias = str | os.PathLike[str]
Threads: TypeAlias = int | Literal["auto"] | None
Accuracy: TypeAlias = Literal["fast", "strict"] | None
Tuning: TypeAlias = bool | PathLike | None

# The numbers are those of convoy/dispatcher.h.
THREADS_AUTO = -1
ACCURACIES = {None: 0, "fast": 1, "strict": 2}
MEASURE_NEVER, MEASURE_UNKNOWN, MEASURE_ALWAYS = range(3)

T = TypeVar("T")


class Settings(NamedTuple):
    """Zero, None and empty leave a setting to its CONVOY_* variable."""

    threads: int
    kernel: str | None
    isa: str | None
    accuracy: int
    tuning_file: bytes
    measure: int


def whole_number(name: str, value: Any, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {type(value).__name__}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    if number > sys.maxsize:
        raise ValueError(f"{name} is too large")
    return number


def one_of(name: str, value: Any, choices: Mapping[Any, T]) -> T:
    if isinstance(value, str | bool | None) and value in choices:
        return choices[value]
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def optional_text(name: str, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise TypeError(f"{name} must be a str, not {type(value).__name__}")


def read_threads(threads: Threads) -> int:
    if isinstance(threads, str):
        return one_of("threads, unless it is a number,", threads, {"auto": THREADS_AUTO})
    return 0 if threads is None else whole_number("threads", threads, 1)


def read_tuning(tuning: Tuning) -> tuple[bytes, int]:
    if tuning is None or tuning is True:
        return b"", MEASURE_ALWAYS if tuning else MEASURE_NEVER
    if tuning is False or (isinstance(tuning, str) and tuning == "off"):
        return b"off", MEASURE_NEVER
    return bytes(Path(tuning).absolute()), MEASURE_UNKNOWN


def make_settings(
    *,
    threads: Threads = None,
    kernel: str | None = None,
    isa: str | None = None,
    accuracy: Accuracy = None,
    tuning: Tuning = None,
) -> Settings:
    return Settings(
        read_threads(threads),
        optional_text("kernel", kernel),
        optional_text("isa", isa),
        one_of("accuracy", accuracy, ACCURACIES),
        *read_tuning(tuning),
    )
