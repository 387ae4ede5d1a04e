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


def distance(folder: Path, output: np.ndarray) -> float:
    """From the expected output, as a share of that: the quotient of two Euclidean lengths."""
    expected = np.load(folder / "example.npz")["output"].astype(np.float64)
    if output.shape != expected.shape:
        raise ValueError(f"its output has the shape {output.shape}, not {expected.shape}")
    if not np.isfinite(output).all():
        raise ValueError("its output is not finite")
    return float(np.linalg.norm(output - expected) / np.linalg.norm(expected))


def check_quantized_output(folder: Path, float_folder: Path, output: np.ndarray) -> float:
    """No fixed tolerance suits a quantised network: a sum that rounds the other way at a tie
    changes many in the next layer. But that must move the output less than quantising did."""
    limit = distance(folder, np.load(float_folder / "example.npz")["output"])
    own = distance(folder, output)
    if own > limit:
        raise ValueError(f"its output is {own:.1%} away, and the fp32 network's only {limit:.1%}")
    return own


def check_output(folder: Path, output: np.ndarray) -> None:
    """A time counts only for the right answer. The tolerance is that of `convoy verify`."""
    expected = np.load(folder / "example.npz")["output"]
    tolerance = 1e-5 + 1e-4 * np.abs(expected).max()
    if output.shape != expected.shape:
        raise ValueError(f"its output has the shape {output.shape}, not {expected.shape}")
    error = np.abs(output - expected).max()
    if not error <= tolerance:
        raise ValueError(f"its output is off by {error:.3g}, where {tolerance:.3g} is allowed")


def check_float_output(folder: Path, float_folder: Path, output: np.ndarray) -> float:
    """For the fp32 network, in the race of the quantised one in `folder`."""
    check_output(float_folder, output)
    return distance(folder, output)
