"""Calls everything with seeded wrong arguments. Any exception will do; only a crash fails.

Usage: storm.py SEED CALLS. It prints how many calls returned, and how many raised.
"""

import ctypes
import random as picking
import sys
import warnings
from contextlib import suppress

import convoy
import numpy as np
from convoy import _native
from support import ANY_SIZE, MNIST, TWO_INPUTS, WEIGHT, random

pick = picking.Random(int(sys.argv[1]))
IMAGE = random(1, 8, 6, 6)
mnist, any_size, two_inputs = map(convoy.Model, (MNIST, ANY_SIZE, TWO_INPUTS))
conv = convoy.Conv(WEIGHT)


def start_again():
    """Drops every plan, from inside a call that may be using one."""
    any_size.__init__(pick.choice([ANY_SIZE, ANY_SIZE, TWO_INPUTS]))
    conv.__init__(pick.choice([WEIGHT, WEIGHT, WEIGHT[:3]]))
    two_inputs._plans.clear()


def hostile(method, result):
    """An object whose `method` upsets the models, and then returns or raises `result`."""

    def answer(*arguments, **keywords):
        start_again()
        if isinstance(result, Exception):
            raise result
        return result

    return type("Hostile", (), {method: answer, "__hash__": lambda self: hash("a")})()


def used_capsule():
    capsule = IMAGE.__dlpack__()
    np.from_dlpack(hostile("__dlpack__", capsule))
    return capsule


def values():
    yield from (None, True, 0, 1, 2, -1, 2**31, 2**62, 2**63 - 1, 2**64, -(2**70), 1.5, np.nan)
    yield from ("", "auto", "same", "naive", "a\0b", "\udcff", "%s%n", "x" * 5000, b"", b"\xff" * 9)
    yield from ((), [], {}, (2, 2), (2**62, 1), [[1], [1, 2]], {1: 2}, {"x": None}, object, ...)
    for x in IMAGE, WEIGHT, random(1, 1, 28, 28), random(16):
        yield from (x, [x], (x,), {"x": x}, x[..., ::-1], x.T, x[:0], x[..., :0], x.astype(">f8"))
        yield np.frombuffer(b"?" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
        yield np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)
    yield from (np.zeros(3, kind) for kind in ("O", "U1", "c8", "M8[s]", "f4,f4", "V0"))
    yield from (np.zeros((1,) * 20, "f4"), np.zeros((0, 8, 2**25, 2**25), "f4"), np.float32(1))
    yield from (np.broadcast_to(np.float32(0), (1, 8, 2**20, 2**20)), (ctypes.c_float * 16)())
    yield {hostile("__eq__", True): random(2), "b": random(3, 1)}
    for method in "__dlpack__", "__array__", "__buffer__", "__index__", "__fspath__", "__iter__":
        for result in None, 1, IMAGE, memoryview(IMAGE), used_capsule(), KeyError():
            yield hostile(method, result)
    yield from (convoy.Model.__new__(convoy.Model), convoy.Conv.__new__(convoy.Conv), mnist, conv)
    yield from (model_plan, conv_plan, [model_plan], [conv_plan, None, model_plan], settings)


start_again()
mnist.run(random(1, 1, 28, 28))
sample = convoy.Conv(WEIGHT)
sample(IMAGE)
(model_plan,), (conv_plan,), settings = mnist._plans, sample._plans, mnist._settings
request, digit = sample._request_for(IMAGE), (random(1, 1, 28, 28),)
VALUES = list(values())
SETTINGS = {"threads": 1, "kernel": None, "isa": None, "accuracy": None}

# Each is right as it stands, so that one or two wrong arguments get past the first check.
CALLS = [
    (convoy.Model, [ANY_SIZE], SETTINGS),
    (convoy.Model.__init__, [any_size, ANY_SIZE], {}),
    (convoy.Model.run, [mnist, digit], {}),
    (convoy.Model.run, [any_size, IMAGE], {}),
    (convoy.Model.run, [two_inputs, (random(2), random(3, 1))], {}),
    (lambda model: model.layers, [any_size], {}),
    (convoy.Conv.__call__, [conv, IMAGE], {}),
    (convoy.conv2d, [IMAGE, WEIGHT, random(16), (1, 1), (0, 0), (1, 1), 1], SETTINGS),
    (convoy.kernels, [], {"isa": None}),
    (lambda **keywords: convoy.study("no shape", **keywords), [], {"kernels": (), "seconds": 1}),
    (_native.Plan, [], {}),
    (_native.run, [[model_plan], digit], {}),
    (_native.find, [[conv_plan], IMAGE], {}),
    (_native.load_model, [ANY_SIZE, settings, (IMAGE,)], {}),
    (_native.reshape_model, [model_plan, digit], {}),
    (_native.list_layers, [model_plan], {}),
    (lambda *arguments: _native.profile_model(*arguments, 1), [model_plan, (IMAGE,)], {}),
    (_native.create_conv, [request, sample._parameters, settings, None], {}),
    (_native.reshape_conv, [conv_plan, request], {}),
    (_native.conv_kernel, [conv_plan], {}),
]


def spoil(value):
    if isinstance(value, tuple) and value and pick.random() < 0.7:
        at = pick.randrange(len(value))
        return (*value[:at], spoil(value[at]), *value[at + 1 :])
    return pick.choice(VALUES)


warnings.simplefilter("ignore")
returned, calls = 0, int(sys.argv[2])
for _ in range(calls):
    function, arguments, keywords = pick.choice(CALLS)
    chance = 1.2 / (1 + len(arguments) + len(keywords))
    arguments = [spoil(value) if pick.random() < chance else value for value in arguments]
    keywords = {key: spoil(old) if pick.random() < chance else old for key, old in keywords.items()}
    with suppress(Exception):
        function(*arguments, **keywords)
        returned += 1
print(returned, calls - returned)
