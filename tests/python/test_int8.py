"""Quantised models."""

import gzip
import subprocess
import tempfile
import unittest
from pathlib import Path

import convoy
import numpy as np
from quantized_trials import trial
from support import MNIST, ROOT, SHARED, model_bytes, needs_shared

DIGITS = SHARED / "mnist"


def read_idx(name, header_bytes):
    return np.frombuffer(gzip.decompress((DIGITS / name).read_bytes()), np.uint8)[header_bytes:]


class Quantized(unittest.TestCase):
    def test_a_model_takes_and_gives_integers_and_says_what_they_mean(self):
        graph = "(uint8[N] x) => (int8[N] y)"
        graph += "{ f = DequantizeLinear(x, a, b) y = QuantizeLinear(f, c, d) }"
        numbers = {"a": np.float32(0.5), "b": np.uint8(10), "c": np.float32(2), "d": np.int8(-3)}
        model = convoy.Model(model_bytes(graph, **{k: np.array(v) for k, v in numbers.items()}))
        self.assertEqual(model.input_quantization, [convoy.Quantization("uint8", 0.5, 10)])
        self.assertEqual(model.output_quantization, [convoy.Quantization("int8", 2, -3)])
        (y,) = model.run(np.array([2, 12, 16, 255], np.uint8))
        self.assertEqual((y.dtype, y.tolist()), (np.int8, [-5, -3, -1, 58]))

    def test_a_float_model_has_no_scales(self):
        model = convoy.Model(MNIST)
        self.assertEqual((model.input_quantization, model.output_quantization), ([None], [None]))

    @needs_shared
    def test_the_zoos_mnist_8_keeps_its_accuracy(self):
        images = read_idx("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 1, 1, 28, 28)
        labels = read_idx("t10k-labels-idx1-ubyte.gz", 8)
        sources = [SHARED / "models/mnist-8/model.onnx", DIGITS / "train-images-idx3-ubyte.gz"]
        for options in ([], ["--qoperator"], ["--signed", "--per-tensor"]):
            with self.subTest(options), tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "int8.onnx")
                script = ROOT / "scripts/quantize-mnist8"
                subprocess.run([script, *sources, file, *options], check=True)
                model = convoy.Model(file)
                digits = [model.run(image / np.float32(255))[0].argmax() for image in images]
                self.assertGreaterEqual(np.sum(digits == labels), 9880)

    def test_random_networks_agree_with_onnxruntime(self):
        with tempfile.TemporaryDirectory() as folder:
            self.assertGreater(sum(trial(seed, folder) for seed in range(100)), 60)
