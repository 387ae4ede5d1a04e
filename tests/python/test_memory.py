"""Nothing leaks, and the plans for old shapes are dropped."""

import ctypes
import gc
import sys
import unittest
from contextlib import suppress

import convoy
from support import ANY_SIZE, TWO_INPUTS, WEIGHT, random


class HeapReport(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = (("counts", ctypes.c_size_t * 10),)


mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None)


def in_use():
    """The bytes of the C heap, mapped or not, and the blocks of Python's."""
    gc.collect()  # which also empties the lists of spare tuples
    mallinfo.restype = HeapReport
    counts = mallinfo().counts
    return counts[4] + counts[7], sys.getallocatedblocks()


@unittest.skipUnless(mallinfo, "the C library does not say how much memory is in use")
class Memory(unittest.TestCase):
    def assert_steady(self, call, count, warm_up=100):
        """One small block lost in each of `count` calls would pass both limits."""
        for number in range(warm_up):
            call(number)
        before = in_use()
        for number in range(warm_up, warm_up + count):
            call(number)
        heap, blocks = (now - then for now, then in zip(in_use(), before, strict=True))
        self.assertLess(heap, 24 * count if count <= 1000 else 24_000)
        self.assertLess(blocks, 500)

    def test_a_million_calls(self):
        model, inputs = convoy.Model(TWO_INPUTS), {"a": random(2), "b": random(3, 1)}
        references = sys.getrefcount(inputs["a"])
        self.assert_steady(lambda _: model.run(inputs), 1_000_000)
        remaining = sys.getrefcount(inputs["a"])
        self.assertEqual(remaining, references)

    def test_a_thousand_sizes(self):
        model = convoy.Model(ANY_SIZE)
        model.run(random(1, 8, 48, 48))  # the scratch stays as large as the largest needed
        self.assert_steady(lambda n: model.run(random(1, 8, 8 + n // 40, 8 + n % 40)), 1000)

    def test_making_things_and_failing(self):
        x, model = random(1, 8, 4, 4), convoy.Model(TWO_INPUTS)

        def call(_):
            made = convoy.Model(ANY_SIZE)
            made.run(x.astype("f8"))
            self.assertTrue(made.layers and convoy.kernels())
            convoy.conv2d(x, WEIGHT)
            for fail in (
                lambda: model.run([x, x]),
                lambda: convoy.Model(b"junk"),
                lambda: convoy.conv2d(x, WEIGHT, kernel="junk"),
                lambda: convoy.study("junk"),
            ):
                with suppress(ValueError, OSError):
                    fail()

        self.assert_steady(call, 1000)
