"""A network's example: the input that every side runs on, and the output that it must give."""

from pathlib import Path

import numpy as np

CACHE_LINE = 64


def aligned_bytes(count: int) -> np.ndarray:
    block = np.zeros(count + CACHE_LINE, np.uint8)
    return block[-block.ctypes.data % CACHE_LINE :][:count]


def buffers(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """The input, and room for the output. Both start on a cache line."""
    example = np.load(folder / "example.npz")
    picture, output = (
        aligned_bytes(values.nbytes).view(np.float32).reshape(values.shape)
        for values in (example["input"], example["output"])
    )
    picture[:] = example["input"]
    output[:] = np.nan
    return picture, output


def check_output(folder: Path, output: np.ndarray) -> None:
    """A time counts only for the right answer. The tolerance is that of `convoy verify`."""
    expected = np.load(folder / "example.npz")["output"]
    tolerance = 1e-5 + 1e-4 * np.abs(expected).max()
    if output.shape != expected.shape:
        raise ValueError(f"its output has the shape {output.shape}, not {expected.shape}")
    error = np.abs(output - expected).max()
    if not error <= tolerance:
        raise ValueError(f"its output is off by {error:.3g}, where {tolerance:.3g} is allowed")
