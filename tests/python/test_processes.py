"""Other runtimes in the process, worker processes, and arguments that might crash one."""

import unittest

from support import needs_torch, run_script


class Neighbours(unittest.TestCase):
    def assert_workers_use_threads(self, *orders):
        for order in orders:
            with self.subTest(order):
                self.assertGreater(int(run_script("neighbours.py", *order.split())), 0)

    def test_onnx_runtime_before_or_after(self):
        self.assert_workers_use_threads("fork onnxruntime convoy", "spawn convoy onnxruntime")

    def test_a_worker_imports_convoy_after_its_parent_used_openmp(self):
        self.assert_workers_use_threads("fork ctypes")

    @needs_torch
    def test_pytorch_before_or_after(self):
        self.assert_workers_use_threads(
            "fork torch convoy onnxruntime",
            "fork convoy onnxruntime torch",
            "fork torch",
            "spawn onnxruntime torch convoy",
        )


class Storm(unittest.TestCase):
    def test_no_argument_crashes_the_interpreter(self):
        returned, raised = map(int, run_script("storm.py", "1", "20000").split())
        self.assertGreater(min(returned, raised), 4000)
