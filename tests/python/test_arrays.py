"""Arrays of every type, order and origin."""

import array
import ctypes
import tracemalloc
import unittest

import convoy
import ml_dtypes
import numpy as np
from support import identity_of, model_bytes, needs_torch, random

FLOATS = identity_of("float")


class OnlyDLPack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class OnlyArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


def misaligned(values):
    return np.frombuffer(b"?" + values.tobytes(), values.dtype, offset=1)


def is_copied(value):
    """Whether a run on a million floats allocates anything like their size."""
    graph = "(float[N] x) => (float[1] y) { y = ReduceMax(x) }"
    model = convoy.Model(model_bytes(graph))
    tracemalloc.start()
    (y,) = model.run(value)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert y == 1
    return peak > 1_000_000


class Arrays(unittest.TestCase):
    def test_every_form_gives_the_same_values(self):
        model, x = convoy.Model(FLOATS), np.arange(6, dtype=np.float32)
        forms = [
            *(x.astype(kind) for kind in ("f2", "f8", "g", ">f4", ">f8", "i1", ">u2", "i8")),
            x.astype(ml_dtypes.bfloat16),
            x.view(x.dtype.newbyteorder("<")),
            np.repeat(x, 2)[::2],
            x[::-1].copy()[::-1],
            misaligned(x),
            np.frombuffer(x.tobytes(), x.dtype),
            memoryview(x),
            array.array("f", x),
            (ctypes.c_float * 6)(*x),
            OnlyDLPack(x),
            OnlyDLPack(x.astype("f8")),
            OnlyArray(x),
            list(range(6)),
            range(6),
        ]
        for form in 2 * forms:  # before and after there is a plan
            with self.subTest(form):
                np.testing.assert_array_equal(model.run(form)[0], x, strict=True)

    def test_other_orders_and_broadcast_views(self):
        model = convoy.Model(model_bytes("(float[A,B] x) => (float[A,B] y) { y = Neg(x) }"))
        for x in random(3, 3), random(3, 3).T, np.broadcast_to(random(3), (3, 3)), random(0, 3):
            np.testing.assert_array_equal(model.run(x)[0], -x, strict=True)

    def test_each_type_goes_in_and_comes_out(self):
        for kind in "int32", "int64", "uint8", "int8", "bool", "float16":
            model, x = convoy.Model(identity_of(kind)), np.array([1, 0, 1], kind)
            for form in x, x.astype("f8"), x.astype("u2"), x.tolist():
                with self.subTest(kind=kind, form=form):
                    np.testing.assert_array_equal(model.run(form)[0], x, strict=True)

    def test_a_scalar(self):
        model = convoy.Model(model_bytes("(float x) => (float y) { y = Neg(x) }"))
        for x in 2, np.float32(2), np.array(2.0):
            np.testing.assert_array_equal(model.run(x)[0], np.float32(-2), strict=True)

    def test_integers_are_never_rounded_or_wrapped(self):
        model = convoy.Model(identity_of("uint8"))
        for values in [0.5], [256], [-1], [np.nan]:
            with self.assertRaisesRegex(ValueError, "must be uint8, which cannot hold"):
                model.run(np.array(values))

    def test_what_is_not_real_numbers_is_refused(self):
        for value in None, "1", np.ones(2, complex), np.array(["1"]), object():
            with self.assertRaisesRegex(TypeError, '"x" must be an array of real numbers'):
                convoy.Model(FLOATS).run(value)

    def test_an_array_that_is_right_is_not_copied(self):
        x = np.ones(1_000_000, np.float32)
        for form in x, memoryview(x), OnlyDLPack(x), {"x": x}:
            self.assertFalse(is_copied(form))
        self.assertTrue(is_copied(x[::-1]))

    @needs_torch
    def test_pytorchs_tensors(self):
        import torch

        model, x = convoy.Model(FLOATS), torch.arange(6.0)
        forms = [
            *(x.to(kind) for kind in (torch.float64, torch.bfloat16, torch.float8_e4m3fn)),
            x,
            [x],
            x.repeat_interleave(2)[::2],
            torch.nn.Parameter(x.bfloat16()),
            torch.complex(x, -x).conj().imag,  # its memory holds -x
        ]
        for form in forms:
            np.testing.assert_array_equal(model.run(form)[0], x.numpy(), strict=True)
        self.assertFalse(is_copied(torch.ones(1_000_000)))
        for form in x.cfloat(), x.to("meta"), x.to_sparse():
            with self.assertRaises(TypeError):
                model.run(form)
