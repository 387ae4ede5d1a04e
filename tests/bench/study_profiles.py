"""Reading Valgrind's files, and finding the convolutions in a real profile."""

import os
import shutil
import unittest
from pathlib import Path

from findings import cost_of_convolutions, total
from profilers import Cost, Program, Snapshot, callgrind, parse_callgrind, parse_massif

MODEL = Path(__file__).parents[2] / "cli/builtin/mnist8.onnx"

CALLGRIND = """positions: instr line
events: Ir

fl=main.c
fn=main
0x10 3 5
cfi=a.c
cfn=run
calls=2 0x40 1
0x14 4 100
fi=inline.h
0x18 9 1
fe=main.c
cfn=run
calls=7 0x30 8
0x1c 5 20

fn=run
0x30 8 20

fl=a.c
fn=run
0x40 1 100
"""

MASSIF = """time_unit: i
snapshot=0
time=0
mem_heap_B=0
mem_heap_extra_B=0
snapshot=1
time=900
mem_heap_B=1000
mem_heap_extra_B=24
"""


class Parsers(unittest.TestCase):
    def test_callgrind_costs_go_to_the_right_one_of_two_namesakes(self):
        expected = {
            ("main.c", "main"): Cost(own=6, inclusive=126, calls=0),
            ("main.c", "run"): Cost(own=20, inclusive=20, calls=7),
            ("a.c", "run"): Cost(own=100, inclusive=100, calls=2),
        }
        self.assertEqual(parse_callgrind(CALLGRIND), expected)

    def test_the_heap_includes_the_allocators_overhead(self):
        self.assertEqual(parse_massif(MASSIF), [Snapshot(0, 0), Snapshot(900, 1024)])


@unittest.skipUnless(shutil.which("valgrind", path=os.defpath), "needs Valgrind")
class RealProfile(unittest.TestCase):
    def test_the_library_enters_its_convolutions_where_the_study_looks(self):
        for family in ("im2col", "direct"):
            variables = {"CONVOY_KERNEL": family, "CONVOY_ISA": "generic"}
            program = Program([os.environ["PREDICT"], str(MODEL)], variables)
            profile = callgrind(program, only_inside="convoy_model_run")
            cost = cost_of_convolutions(profile)
            self.assertEqual(cost.calls, 2)
            self.assertTrue(0.8 < cost.inclusive / total(profile) < 1)


if __name__ == "__main__":
    unittest.main()
