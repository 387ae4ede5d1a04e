"""What the tests of the Python package share."""

import os
import subprocess
import sys
import unittest
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx.parser

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
MNIST = ROOT / "cli/builtin/mnist8.onnx"
SHARED = Path(os.environ.get("CONVOY_SHARED_DIR", ROOT.parent / "shared"))
YUNET = SHARED / "models/yunet-s-dynamic/model.onnx"

needs_torch = unittest.skipUnless(find_spec("torch"), "PyTorch is not installed")
needs_shared = unittest.skipUnless(YUNET.exists(), "the shared models are missing")

for variable in ("KERNEL", "ISA", "THREADS", "TUNING", "ACCURACY", "VERBOSE"):
    os.environ.pop(f"CONVOY_{variable}", None)


def random(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def model_bytes(graph, **weights):
    """A model from ONNX's text form."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> graph {graph}')
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model.SerializeToString()


WEIGHT = random(16, 8, 3, 3, seed=1)

# Large images are worth several threads.
ANY_SIZE = model_bytes(
    "(float[N,8,H,W] x) => (float[N,16,H,W] y) { y = Conv<pads=[1,1,1,1]>(x, w) }", w=WEIGHT
)
TWO_INPUTS = model_bytes(
    "(float[2] a, float[3,1] b) => (float[3,2] sum, float[2] minus)"
    "{ sum = Add(a, b) minus = Neg(a) }"
)


def identity_of(kind):
    return model_bytes(f"({kind}[N] x) => ({kind}[N] y) {{ y = Identity(x) }}")


def reference_conv(
    x, weight, bias=0.0, stride=(1, 1), pads=(0, 0, 0, 0), dilation=(1, 1), groups=1
):
    """In double precision. The pads are top, left, bottom and right."""
    x = np.pad(x.astype(np.float64), [(0, 0), (0, 0), pads[::2], pads[1::2]])
    spans = [(size - 1) * step + 1 for size, step in zip(weight.shape[2:], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, axis=(2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    parts = zip(np.split(windows, groups, axis=1), np.split(weight, groups), strict=True)
    sums = [np.einsum("nchwij,kcij->nkhw", part, filters) for part, filters in parts]
    return np.concatenate(sums, axis=1) + np.reshape(bias, (-1, 1, 1))


def assert_close(got, expected):
    """Within the loosest kernel's bound: 1e-4 of the largest value."""
    assert got.dtype == np.float32 and got.shape == expected.shape, (got.dtype, got.shape)
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


def assert_any_size_runs_right(model, *shape):
    x = random(*shape)
    assert_close(model.run(x)[0], reference_conv(x, WEIGHT, pads=(1, 1, 1, 1)))


def run_script(name, *arguments):
    """Runs one of the scripts beside this file in a new process, and returns what it prints."""
    command = [sys.executable, "-B", "-X", "faulthandler", HERE / name, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stderr}"
    return done.stdout
