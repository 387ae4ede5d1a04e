"""convoy-bench and `scripts/bench save`, as their users run them."""

import csv
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from result import read_result

SCRIPT = Path(__file__).parents[2] / "scripts/bench"
DOCS = Path(__file__).parents[2] / "docs"
SHAPE = "1x1x4x4,k=1,f=1x1"


def run(*command, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def bench(*arguments, **variables):
    return run(os.environ["BENCH"], *arguments, **variables)


def names(*arguments, **variables):
    lines = bench("--benchmark_list_tests", *arguments, **variables).stdout.split()
    return [line.split("/")[:-1] for line in lines]


class Program(unittest.TestCase):
    def test_the_filter_picks_a_kernel_or_a_layer(self):
        self.assertEqual(len(names("--benchmark_filter=conv/im2col_generic/")), 24)
        on_one_layer = names("--benchmark_filter=mnist8.conv2/", CONVOY_ISA="generic")
        self.assertEqual({layer for _, _, layer in on_one_layer}, {"mnist8.conv2"})
        self.assertEqual({kind for kind, _, _ in on_one_layer}, {"conv", "pack"})
        kernels = {(k.split("_")[0], k.split("_")[-1]) for _, k, _ in on_one_layer}
        families = ("naive", "im2col", "winograd", "direct")
        self.assertEqual(kernels, {(family, "generic") for family in families})

    def test_int8_layers_get_the_int8_kernels_and_are_checked(self):
        flags = [
            "--benchmark_filter=conv/.*/(mnist8.conv2.int8|1x1x4x4)",
            "--benchmark_format=json",
        ]
        done = bench(SHAPE + ",relu,int8", "--benchmark_min_time=0.001", *flags)
        self.assertEqual(done.returncode, 0, done.stdout)
        rows = [row["name"].split("/") for row in json.loads(done.stdout)["benchmarks"]]
        layers = {"mnist8.conv2.int8", SHAPE + ",s=1,p=0,d=1,g=1,int8"}
        self.assertEqual({layer for _, _, layer, _ in rows}, layers)
        self.assertTrue(all("int8" in kernel for _, kernel, _, _ in rows))

    def test_the_manuals_filters_for_any_kernel_match_something(self):
        text = "".join(page.read_text() for page in DOCS.glob("*.md"))
        filters = re.findall(r"--benchmark_filter='(conv/\.\*/[^']*)'", text)
        self.assertTrue(filters)
        for pattern in filters:
            self.assertTrue(names(f"--benchmark_filter={pattern}"), pattern)

    def test_a_shape_is_added_once_with_its_rate_and_the_cpu(self):
        flags = ["--benchmark_filter=conv/naive.*/1x1x4x4", "--benchmark_format=json"]
        document = json.loads(bench(SHAPE, "--conv", SHAPE + ",s=1", *flags).stdout)
        (row,) = document["benchmarks"]
        self.assertAlmostEqual(row["GFLOP"] * row["real_time"] * 1000, 2 * 4 * 4)
        self.assertTrue(document["context"]["cpu"])

    def test_csv_has_a_column_for_every_kind_of_benchmark(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "out.csv"
        done = bench(
            SHAPE,
            "--benchmark_filter=naive.*/1x1x4x4|peak/load/generic/16KiB",
            "--benchmark_format=csv",
            "--benchmark_out_format=csv",
            f"--benchmark_out={path}",
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        for text in (done.stdout, path.read_text()):
            rows = csv.DictReader(text[text.index("name,") :].splitlines())
            filled = [[rate for rate in ("GB", "GFLOP", "packed_GB") if row[rate]] for row in rows]
            self.assertEqual(filled, [["GB"], ["GFLOP"], ["packed_GB"]])

    def test_csv_goes_on_after_a_wrong_kernel(self):
        flags = ["--benchmark_filter=conv/(wrong|right)/", "--benchmark_format=csv"]
        done = bench(SHAPE, "--plugin", os.environ["PLUGIN"], *flags)
        wrong, right = csv.DictReader(done.stdout.splitlines())
        self.assertIn("not timed", wrong["error_message"])
        self.assertGreater(float(right["GFLOP"]), 0)

    def test_only_a_right_plugin_is_timed(self):
        flags = ["--benchmark_filter=conv/(crashing|wrong|right)/", "--benchmark_format=json"]
        done = bench(SHAPE, "--plugin", os.environ["PLUGIN"], *flags)
        self.assertEqual(done.returncode, 1)
        crashing, wrong, right = json.loads(done.stdout)["benchmarks"]
        self.assertIn("not timed: crashing", crashing["error_message"])
        self.assertIn("not timed: wrong", wrong["error_message"])
        self.assertGreater(right["GFLOP"], 0)

    def test_bad_input_is_named(self):
        for arguments, code, message in [
            (["1x2x3"], 1, "1x2x3"),
            (["--plugin", "/missing.so"], 1, "/missing.so"),
            (["--benchmark_filter=no_such"], 1, "no_such"),
            (["--fast"], 2, "--fast"),
        ]:
            done = bench(*arguments)
            self.assertEqual(done.returncode, code, arguments)
            self.assertIn(message, done.stderr)


class Saving(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "new/result.json"

    def save(self, *arguments):
        return run(SCRIPT, "save", "--program", os.environ["BENCH"], "--seconds=0.2", *arguments)

    def test_a_subset_is_saved(self):
        done = self.save("--filter=im2col_generic/mnist8.conv./", "--output", self.path)
        self.assertEqual(done.returncode, 0, done.stderr)
        flops = {row.layer: row.flops for row in read_result(self.path).benchmarks}
        self.assertEqual(flops, {"mnist8.conv1": 313_600, "mnist8.conv2": 1_254_400})

    def test_a_plugin_is_recorded_as_one(self):
        plugin = ["--plugin", os.environ["PLUGIN"]]
        done = self.save(SHAPE, *plugin, "--filter=/(naive|right).*/1x1x4x4", "--output", self.path)
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = read_result(self.path).benchmarks
        self.assertEqual([row.plugin for row in rows], [False, True])
        rows[1].kernel = "direct_mine_avx2"
        self.assertEqual([row.family for row in rows], ["naive", "plugin"])

    def test_a_subset_never_replaces_a_full_result(self):
        done = self.save("--filter=mnist8")
        self.assertEqual(done.returncode, 2)
        self.assertIn("--output", done.stderr)

    def test_a_wrong_kernel_leaves_no_result(self):
        plugin = ["--plugin", os.environ["PLUGIN"]]
        done = self.save(SHAPE, *plugin, "--filter=wrong", "--output", self.path)
        self.assertEqual(done.returncode, 2)
        self.assertIn("not timed", done.stderr)
        self.assertFalse(self.path.exists())


if __name__ == "__main__":
    unittest.main()
