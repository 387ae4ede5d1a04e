"""Builds examples/cortex-m, runs it under QEMU, and reads its report."""

import random
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from profilers import Program, StudyError

ROOT = Path(__file__).resolve().parents[2]
INT8_MODEL = ROOT / "tests/support/mnist8-int8.onnx"
SIDE = 28


@dataclass(frozen=True)
class Firmware:
    digits: str  # that it read, one character for each image
    scores: list[tuple[float, ...]]
    instructions: int  # of the longest prediction
    flash_bytes: int
    ram_bytes: int
    stack_bytes: int


def scribbles(count: int) -> list[bytes]:
    """Images of a wandering pen, which are the same every time."""
    chance = random.Random(0)
    images = []
    for _ in range(count):
        image = bytearray(SIDE * SIDE)
        x = y = SIDE // 2
        for _ in range(200):
            x = min(max(x + chance.randint(-1, 1), 0), SIDE - 1)
            y = min(max(y + chance.randint(-1, 1), 0), SIDE - 1)
            image[y * SIDE + x] = chance.randint(128, 255)
        images.append(bytes(image))
    return images


def run_firmware(
    convoy: Path, model: Path, optimize: str, images: list[bytes], folder: Path
) -> Firmware:
    """Leaves the image in `folder` as mnist.elf."""
    folder.mkdir(parents=True, exist_ok=True)
    digits = folder / "given.idx"
    digits.write_bytes(struct.pack(">4I", 0x803, len(images), SIDE, SIDE) + b"".join(images))
    make = ["make", "--silent", "--directory", str(ROOT / "examples/cortex-m"), "run"]
    make += [f"CONVOY={convoy}", f"MODEL={model}", f"OPTIMIZE={optimize}", f"BUILD={folder}"]
    make += [f"DIGITS={digits}", f"COUNT={len(images)}"]
    done = subprocess.run(
        make, env=Program([]).environment(), capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise StudyError(f"examples/cortex-m failed:\n{done.stderr}")
    report = dict(line.split(": ", 1) for line in done.stdout.splitlines() if ": " in line)
    return Firmware(
        digits=report["digits"],
        scores=list(struct.iter_unpack("<10f", (folder / "scores.f32").read_bytes())),
        instructions=int(report["instructions"]),
        flash_bytes=int(report["flash bytes"]),
        ram_bytes=int(report["RAM bytes"]),
        stack_bytes=int(report["of which stack"]),
    )
