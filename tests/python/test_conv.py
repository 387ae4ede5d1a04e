"""conv2d and Conv, against NumPy and PyTorch."""

import pickle
import unittest

import convoy
import numpy as np
from support import WEIGHT, assert_close, needs_torch, random, reference_conv


def seeded_cases(count):
    """PyTorch's arguments: input, weight, bias, stride, padding, dilation and groups."""
    for seed in range(count):
        choose = np.random.default_rng(seed).choice
        groups, ins, outs = int(choose([1, 1, 1, 2, 8])), choose([1, 3, 8, 17]), choose([1, 4, 18])
        filter, dilation = choose([1, 2, 3, 3, 3, 5], 2), choose([1, 1, 1, 2], 2)
        stride, padding = choose([1, 1, 1, 2, 3], 2), choose(3, 2)
        size = (filter - 1) * dilation + 1 + choose(12, 2)
        yield (
            random(choose([1, 2]), groups * ins, *size, seed=seed),
            random(groups * outs, ins, *filter, seed=seed + 1),
            random(groups * outs, seed=seed + 2),
            *(tuple(pair.tolist()) for pair in (stride, padding, dilation)),
            groups,
        )


class Results(unittest.TestCase):
    def test_seeded_shapes_match_numpy(self):
        for seed, case in enumerate(seeded_cases(150)):
            x, weight, bias, stride, padding, dilation, groups = case
            expected = reference_conv(x, weight, bias, stride, 2 * padding, dilation, groups)
            with self.subTest(seed):
                assert_close(convoy.conv2d(*case), expected)
                y = convoy.conv2d(x.transpose(0, 2, 3, 1), *case[1:], layout="nhwc")
                assert_close(y.transpose(0, 3, 1, 2), expected)

    @needs_torch
    def test_seeded_shapes_match_pytorch(self):
        import torch

        for seed, case in enumerate(seeded_cases(1000)):
            x, weight, bias = map(torch.from_numpy, case[:3])
            stride, padding, dilation, groups = case[3:]
            if seed % 5 == 0:
                x, stride, padding = x[0], 1, "valid" if seed % 2 else "same"
            arguments = (x, torch.nn.Parameter(weight), bias, stride, padding, dilation, groups)
            with self.subTest(seed), torch.no_grad():
                expected = torch.nn.functional.conv2d(*arguments).numpy()
                assert_close(convoy.conv2d(*arguments), expected)

    def test_each_form_of_padding(self):
        x, weight = random(1, 2, 6, 7), random(3, 2, 2, 5)
        for padding, pads in [
            (1, (1, 1, 1, 1)),
            ([1], (1, 1, 1, 1)),
            (np.array([0, 2]), (0, 2, 0, 2)),
            ((0, 1, 2, 3), (0, 1, 2, 3)),
            ("valid", (0, 0, 0, 0)),
            ("same", (0, 2, 1, 2)),
        ]:
            expected = reference_conv(x, weight, pads=pads)
            assert_close(convoy.conv2d(x, weight, padding=padding), expected)
            assert_close(convoy.conv2d(x[0], weight, padding=padding), expected[0])

    def test_an_empty_batch_gives_an_empty_batch(self):
        self.assertEqual(convoy.conv2d(random(0, 8, 9, 5), WEIGHT, stride=2).shape, (0, 16, 4, 2))

    def test_a_conv_keeps_its_weights_and_kernel_across_shapes(self):
        weight = WEIGHT.copy()
        conv = convoy.Conv(weight, kernel="winograd")
        weight.fill(0)
        self.assertIsNone(conv.kernel)
        used = set()
        for shape in (1, 8, 30, 30), (2, 8, 3, 9), (1, 8, 30, 30):
            assert_close(conv(random(*shape)), reference_conv(random(*shape), WEIGHT))
            used.add(conv.kernel)
        self.assertEqual([name.split("_")[0] for name in used], ["winograd"])
        x = random(1, 8, 30, 30)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(conv))(x), conv(x))


class Errors(unittest.TestCase):
    def test_each_names_its_cause(self):
        right = {"input": random(1, 8, 5, 5), "weight": WEIGHT}
        for wrong, error, message in [
            ({"input": random(1, 7, 5, 5)}, ValueError, r"\(N, 8, H, W\), not \(1, 7, 5, 5\)"),
            ({"input": random(1, 8, 2, 2)}, ValueError, "filter"),
            ({"weight": random(3, 3)}, ValueError, r"weight must have .* not \(3, 3\)"),
            ({"bias": random(15)}, ValueError, r"\(16,\), not \(15,\)"),
            ({"stride": 0}, ValueError, "stride must be at least 1"),
            ({"stride": 1.5}, TypeError, "stride must be a whole number"),
            ({"padding": -1}, ValueError, "padding must be at least 0"),
            ({"padding": (1, 1, 1)}, ValueError, "1, 2 or 4 numbers"),
            ({"padding": "same", "stride": 2}, ValueError, "needs a stride of 1"),
            ({"input": random(1, 24, 5, 5), "groups": 3}, ValueError, "groups"),
            ({"layout": "chwn"}, ValueError, "'nchw', 'nhwc'"),
            ({"kernel": "winograd", "accuracy": "strict"}, convoy.UnsupportedError, "refuses"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(error, message):
                convoy.conv2d(**right | wrong)
