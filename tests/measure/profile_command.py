"""`convoy profile`. It is in Python for the sake of a strict XML parser."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

MODEL = Path(__file__).parents[2] / "cli/builtin/mnist8.onnx"
CONVOY = sys.argv[1:]


def profile(*arguments, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "CONVOY_KERNEL"}
    environment |= {"CONVOY_TUNING": "off", **variables}
    command = [*CONVOY, "profile", "--iterations=2", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


class Profile(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_nominal_and_executed_operations(self):
        first, second, *_ = json.loads(profile("--json", CONVOY_KERNEL="naive").stdout)["layers"]
        self.assertEqual([first["flops"], second["flops"]], [313_600, 1_254_400])
        # Along each axis naive skips 2 + 1 taps over the padding at either edge that a pool reads.
        self.assertEqual(first["executed"], 2 * 8 * (28 * 5 - 6) ** 2)
        self.assertEqual(second["executed"], 2 * 8 * 16 * (12 * 5 - 3) ** 2)
        self.assertEqual(second["bytes"], 4 * (8 * 14 * 14 + 16 * 8 * 25 + 16 + 16 * 4 * 4))
        self.assertAlmostEqual(second["gflops"] * second["median_us"] / 1254.4, 1, places=4)

    def test_a_convolution_has_its_shape_with_its_fusion(self):
        shapes = [layer["shape"] for layer in json.loads(profile("--json").stdout)["layers"]]
        self.assertEqual(shapes[1], "1x8x14x14,k=16,f=5x5,s=1,p=2,d=1,g=1,relu,pool=3x3")
        self.assertIsNone(shapes[-1])

    def test_any_name_stays_text_in_every_output(self):
        name = b"<a&\"b>]]>'\\\x01\xff"
        self.assertIn(b"Convolution28", MODEL.read_bytes())
        model = self.folder / '<m&"n>.onnx'
        model.write_bytes(MODEL.read_bytes().replace(b"Convolution28", name))
        trace, roofline = self.folder / "trace.json", self.folder / "roofline.svg"
        done = profile(model, "--json", "--trace", trace, "--roofline", roofline)
        layers = [layer["name"] for layer in json.loads(done.stdout)["layers"]]
        self.assertEqual(layers[0], name.decode(errors="replace"))
        self.assertIn("<a&\"b>]]>'\\\ufffd\ufffd", ElementTree.parse(roofline).getroot().itertext())

        events = [row for row in json.loads(trace.read_text())["traceEvents"] if row["ph"] == "X"]
        self.assertEqual([event["name"] for event in events], ["run", *layers] * 10)
        run, *inside = events[: 1 + len(layers)]
        edges = [round(1000 * (row["ts"] + end * row["dur"])) for row in inside for end in (0, 1)]
        edges = [round(1000 * run["ts"]), *edges, round(1000 * (run["ts"] + run["dur"]))]
        self.assertEqual(edges, sorted(edges))

    def test_each_step_has_its_type(self):
        model = Path(__file__).parents[1] / "support/mnist8-int8.onnx"
        types = [layer["type"] for layer in json.loads(profile(model, "--json").stdout)["layers"]]
        self.assertEqual(types, ["float32", "int8", "int8", "int8", "float32"])
        self.assertRegex(profile(model).stdout, r"(?s) type .*quantize_\w+ +float32 .* int8 ")

    def test_the_table_says_what_ran_and_how_it_was_timed(self):
        self.assertRegex(
            profile().stdout, r"(?s)built-in.* 1254400 .* 1x8x14x14,k=16.*(device|system) clock"
        )

    def test_an_unwritable_file_is_named(self):
        done = profile("--trace", self.folder / "missing/trace.json")
        self.assertEqual(done.returncode, 1)
        self.assertIn("missing/trace.json", done.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
