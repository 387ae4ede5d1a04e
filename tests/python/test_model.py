"""Model: loading, running, shapes, settings and errors."""

import os
import pickle
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import convoy
import numpy as np
import onnx
import onnxruntime
from support import (
    ANY_SIZE,
    MNIST,
    TWO_INPUTS,
    WEIGHT,
    YUNET,
    assert_any_size_runs_right,
    assert_close,
    model_bytes,
    needs_shared,
    random,
)

DIGIT = random(1, 1, 28, 28)


def families(model):
    return {row["kernel"].split("_")[0] for row in model.layers if "Conv" in row["operators"]}


class Running(unittest.TestCase):
    def test_each_kind_of_source_and_input_gives_onnx_runtimes_result(self):
        peer = onnxruntime.InferenceSession(MNIST)
        name = peer.get_inputs()[0].name
        (expected,) = peer.run(None, {name: DIGIT})
        data = MNIST.read_bytes()
        for source in MNIST, str(MNIST), data, bytearray(data), memoryview(data):
            model = convoy.Model(source)
            for inputs in DIGIT, {name: DIGIT}, [DIGIT], (DIGIT,), [DIGIT[0]], DIGIT.tolist():
                assert_close(model.run(inputs)[0], expected)

    def test_several_inputs_and_outputs(self):
        model = convoy.Model(TWO_INPUTS)
        a, b = random(2), random(3, 1)
        for inputs in {"b": b, "a": a}, [a, b], (a, b), {"a": a.tolist(), "b": b}:
            total, minus = model.run(inputs)
            np.testing.assert_array_equal(total, a + b)
            np.testing.assert_array_equal(minus, -a)

    def test_each_run_gives_new_arrays(self):
        model = convoy.Model(MNIST)
        (first,) = model.run(DIGIT)
        kept = first.copy()
        model.run(-DIGIT)[0].fill(0)
        np.testing.assert_array_equal(first, kept)

    def test_new_and_forgotten_shapes_are_planned_for(self):
        model = convoy.Model(ANY_SIZE)
        for size in [*range(1, 21), 1]:
            assert_any_size_runs_right(model, size % 3 + 1, 8, size, 21 - size)

    def test_an_input_that_decides_a_shape_can_change(self):
        graph = "(float[6] x, int64[2] to) => (float[A,B] y) { y = Reshape(x, to) }"
        model = convoy.Model(model_bytes(graph))
        for shape in (2, 3), (6, 1), (2, 3):
            (y,) = model.run([random(6), np.array(shape)])
            np.testing.assert_array_equal(y, random(6).reshape(shape))
        self.assertEqual(len(model.profile(rounds=1)), len(model.layers))

    def test_an_open_batch_gets_the_kernels_of_its_first_run(self):
        data = model_bytes(
            "(float[N,64,3,3] x) => (float[N,64,3,3] y) { y = Conv<pads=[1,1,1,1]>(x, w) }",
            w=random(64, 64, 3, 3),
        )
        model, asked = convoy.Model(data), convoy.Model(data)
        flops_of_one = sum(layer["flops"] for layer in asked.layers)
        for each in model, asked:
            each.run(random(32, 64, 3, 3))
        self.assertEqual(model.layers, asked.layers)
        self.assertGreater(sum(layer["flops"] for layer in model.layers), 31 * flops_of_one)

    @needs_shared
    def test_yunet_matches_onnx_runtime_at_each_size(self):
        model, peer = convoy.Model(YUNET), onnxruntime.InferenceSession(YUNET)
        for size in (64, 96), (160, 128), (32, 32):
            inputs = {"input": 255 * abs(random(1, 3, *size))}
            for got, expected in zip(model.run(inputs), peer.run(None, inputs), strict=True):
                np.testing.assert_allclose(got, expected, atol=1e-5 + 1e-4 * abs(expected).max())

    def test_threads_share_a_model_across_shapes(self):
        model = convoy.Model(ANY_SIZE)
        with ThreadPoolExecutor(4) as pool:
            sizes = [8 + number % 23 for number in range(100)]
            list(pool.map(lambda size: assert_any_size_runs_right(model, 1, 8, size, 9), sizes))

    def test_a_run_releases_the_gil(self):
        model, x, seen = convoy.Model(ANY_SIZE), random(1, 8, 64, 64), threading.Event()
        model.run(x)
        go = threading.Event()
        other = threading.Thread(target=lambda: (go.wait(), seen.set()))
        other.start()
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)  # the other thread now runs only if this one lets go
        go.set()
        self.assertTrue(any(model.run(x) and seen.is_set() for _ in range(100_000)))

    def test_a_copy_runs_alike(self):
        model = convoy.Model(MNIST, kernel="im2col")
        copy = pickle.loads(pickle.dumps(model))
        np.testing.assert_array_equal(copy.run(DIGIT), model.run(DIGIT))
        self.assertEqual(families(copy), {"im2col"})


class Describing(unittest.TestCase):
    def test_inputs_and_outputs(self):
        model = convoy.Model(ANY_SIZE)
        self.assertEqual(model.inputs, [("x", "float32", ("N", 8, "H", "W"))])
        self.assertEqual(model.outputs, [("y", "float32", ("N", 16, "H", "W"))])
        self.assertEqual(convoy.Model(MNIST).outputs[0].shape, (1, 10))

    def test_layers_need_shapes(self):
        model = convoy.Model(ANY_SIZE)
        with self.assertRaisesRegex(ValueError, "run the model first"):
            model.profile()
        model.run(random(1, 8, 5, 7))
        (conv,) = (layer for layer in model.layers if layer["operators"] == "Conv")
        self.assertEqual(conv["flops"], 2 * 5 * 7 * 16 * 8 * 9)

    def test_a_profile_adds_times_to_the_layers(self):
        model = convoy.Model(MNIST)
        for rows in model.profile(rounds=3), model.profile(DIGIT, rounds=3):
            for row, layer in zip(rows, model.layers, strict=True):
                self.assertEqual(row | layer, row)
                self.assertTrue(0 <= row["min_us"] <= row["median_us"] <= row["max_us"])
            self.assertGreater(sum(row["median_us"] for row in rows), 0)


class Settings(unittest.TestCase):
    def test_they_choose_the_kernels(self):
        self.assertEqual(families(convoy.Model(MNIST, kernel="naive")), {"naive"})
        self.assertNotIn("winograd", families(convoy.Model(MNIST, accuracy="strict")))
        layers = convoy.Model(MNIST, isa="generic", threads="auto").layers
        self.assertTrue(all(row["kernel"].endswith("generic") for row in layers))

    def test_a_fallback_is_a_warning(self):
        with self.assertWarnsRegex(RuntimeWarning, "falling back"):
            convoy.Model(MNIST, kernel="winograd", accuracy="strict")

    def test_a_tuning_file_is_written_once_and_then_obeyed(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "tuning"
        tuned = convoy.Model(MNIST, tuning=path)
        text = path.read_text()
        self.assertIn(tuned.layers[0]["kernel"], text)
        self.assertEqual(convoy.Model(MNIST, tuning=path).layers, tuned.layers)
        self.assertEqual(path.read_text(), text)

    def test_a_relative_path_survives_a_change_of_folder(self):
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        Path("é.onnx").write_bytes(ANY_SIZE)
        model = convoy.Model("é.onnx")
        os.chdir("/")
        assert_any_size_runs_right(model, 1, 8, 4, 4)


class Files(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "model.onnx"

    def test_an_open_model_outlives_its_file(self):
        other = model_bytes("(float[N,8,H,W] x) => (float[N,8,H,W] y) { y = Neg(x) }")
        for change in self.path.unlink, lambda: self.path.write_bytes(other):
            self.path.write_bytes(ANY_SIZE)
            model = convoy.Model(self.path)
            change()
            for each in pickle.loads(pickle.dumps(model)), model:
                assert_any_size_runs_right(each, 1, 8, 4, 4)

    def test_an_open_model_finds_its_external_data(self):
        onnx.save(onnx.load_from_string(ANY_SIZE), self.path, save_as_external_data=True)
        self.assertLess(self.path.stat().st_size, WEIGHT.nbytes)
        assert_any_size_runs_right(convoy.Model(self.path), 1, 8, 4, 4)


class Errors(unittest.TestCase):
    def test_loading(self):
        refused = model_bytes("(float[N,M] x) => (float[N,M] y) { y = Unheard(x) }")
        for source, keywords, error, message in [
            ("missing.onnx", {}, FileNotFoundError, "missing.onnx"),
            (MNIST.read_bytes()[:1000], {}, ValueError, "."),
            (refused, {}, convoy.UnsupportedError, "Unheard"),
            (None, {}, TypeError, "NoneType"),
            (ANY_SIZE, {"kernel": "quick"}, ValueError, "quick.*winograd"),
            (ANY_SIZE, {"threads": 0}, ValueError, "threads must be at least 1"),
            (ANY_SIZE, {"threads": 5000}, ValueError, "more than the limit"),
            (ANY_SIZE, {"accuracy": "best"}, ValueError, "'fast', 'strict', not 'best'"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(error, message):
                convoy.Model(source, **keywords)

    def test_wrong_inputs_say_what_was_expected_and_do_no_harm(self):
        mnist, any_size, two = map(convoy.Model, (MNIST, ANY_SIZE, TWO_INPUTS))
        for model, inputs, message in [
            (mnist, random(28, 28), "takes the shape 1x1x28x28, not 28x28"),
            (any_size, random(1, 3, 4, 4), "takes the shape <N>x8x<H>x<W>, not 1x3x4x4"),
            (two, [random(3, 1), random(2)], '"a".* takes the shape 2, not 3x1'),
            (two, random(2), r"takes 2 inputs.*\['a', 'b'\]"),
            (two, {"a": random(2), "c": random(3, 1)}, r"are \['a', 'b'\], not \['a', 'c'\]"),
            (two, {"a": random(2), "b": random(3, 1), "c": 0}, r"not \['a', 'b', 'c'\]"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                model.run(inputs)
        assert_any_size_runs_right(any_size, 1, 8, 4, 4)
