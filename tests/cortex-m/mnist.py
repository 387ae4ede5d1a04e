"""MNIST-8 on the emulated Cortex-M4: its results, its flash and its RAM."""

import gzip
import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from firmware import INT8_MODEL, ROOT, SIDE, run_firmware, scribbles
from profilers import StudyError

CONVOY = Path(os.environ["CONVOY"])
SHARED = Path(os.environ.get("CONVOY_SHARED_DIR", ROOT.parent / "shared"))
TEST_DIGITS = SHARED / "mnist/t10k-images-idx3-ubyte.gz"
ZOO_MODEL = SHARED / "models/mnist-8/model.onnx"
MODEL = ZOO_MODEL if ZOO_MODEL.exists() else ROOT / "cli/builtin/mnist8.onnx"
COUNT = 100
PIXELS = SIDE * SIDE
KB = 1024


def read_images():
    if not TEST_DIGITS.exists():
        return scribbles(COUNT)
    pixels = gzip.decompress(TEST_DIGITS.read_bytes())[16:]
    return [pixels[i * PIXELS : (i + 1) * PIXELS] for i in range(COUNT)]


def output_of(*command):
    environment = {"PATH": os.defpath, "CONVOY_TUNING": "off"}
    return subprocess.check_output(command, env=environment, text=True)


class OnTheCortexM4(unittest.TestCase):
    images = read_images()

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.elf = self.folder / "mnist.elf"

    def runners_scores(self, model, image):
        header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1, {SIDE}, {SIDE})}}\n"
        values = struct.pack(f"<{PIXELS}f", *(pixel / 255 for pixel in image))
        path = self.folder / "input.npy"
        path.write_bytes(
            b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + values
        )
        output_of(CONVOY, "run", model, "--input", path, "--output-dir", self.folder)
        return struct.unpack("<10f", (self.folder / "output_0.npy").read_bytes()[-40:])

    def check(self, model, optimize, *, flash_kb, ram_kb, exact):
        firmware = run_firmware(CONVOY, model, optimize, self.images, self.folder)
        for image, digit, scores in zip(self.images, firmware.digits, firmware.scores, strict=True):
            expected = self.runners_scores(model, image)
            allowed = 0 if exact else 1e-5 + 1e-4 * max(map(abs, expected))
            for got, wanted in zip(scores, expected, strict=True):
                self.assertAlmostEqual(got, wanted, delta=allowed)
            self.assertEqual(int(digit), expected.index(max(expected)))
        self.assertGreater(len(set(firmware.digits)), 3)

        self.assertLessEqual(firmware.flash_bytes, flash_kb * KB)
        self.assertLessEqual(firmware.ram_bytes, ram_kb * KB)

        # The firmware measures itself, so the toolchain must confirm it.
        sizes = output_of("arm-none-eabi-size", self.elf).splitlines()[1].split()
        text, data, bss = map(int, sizes[:3])
        self.assertGreaterEqual(firmware.flash_bytes, text + data)
        self.assertEqual(firmware.ram_bytes, data + bss + firmware.stack_bytes)
        self.assertGreater(firmware.stack_bytes, 100)
        self.assertGreater(firmware.instructions, 300_000)  # half the multiply-adds

        heap_or_doubles = r"\b_?(malloc|sbrk)(_r)?\b|__aeabi_(d|f2d)"
        self.assertNotRegex(output_of("arm-none-eabi-nm", self.elf), heap_or_doubles)
        return firmware

    def check_both_goals(self, model, **limits):
        fast = self.check(model, "speed", **limits)
        small = self.check(model, "size", **limits)
        self.assertLess(small.flash_bytes, fast.flash_bytes)

    def test_fp32(self):
        self.check_both_goals(MODEL, flash_kb=48, ram_kb=16, exact=False)

    def test_int8(self):
        self.check_both_goals(INT8_MODEL, flash_kb=24, ram_kb=8, exact=True)

    def test_another_kind_of_model_is_refused(self):
        model = SHARED / "models/kws-dscnn/model.onnx"
        if not model.exists():
            self.skipTest("no shared models")
        with self.assertRaisesRegex(StudyError, "must turn 28x28 pixels into ten scores"):
            run_firmware(CONVOY, model, "size", self.images[:1], self.folder)


if __name__ == "__main__":
    unittest.main()
