"""Studies, the list of kernels, plugins and the command."""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

import convoy
from support import ANY_SIZE, MNIST, ROOT, WEIGHT, assert_close, random, reference_conv

SHAPE = "1x4x6x6,k=8,f=3"


def command(*words):
    """The JSON of the package's own command, which pip puts beside the interpreter."""
    program = Path(sys.executable).with_name("convoy")
    return json.loads(subprocess.check_output([program, *words, "--json"]))


class Studies(unittest.TestCase):
    def test_a_sweep_gives_the_commands_rows(self):
        kernels = ["naive_generic", "im2col_generic"]
        rows = convoy.study("1x{4,8}x6x6,k=8,f=3", kernels=kernels, baseline="naive", rounds=3)
        self.assertCountEqual(
            [(row["shape"].split("x")[1], row["kernel"]) for row in rows],
            [(channels, kernel) for channels in "48" for kernel in kernels],
        )
        for row in rows:
            self.assertEqual((row["baseline"], row["rounds"]), ("naive_generic", 3))
            self.assertTrue(row["median_us"] > 0 and row["error"] < 1e-5)
        (printed,) = command("study", SHAPE, "--kernel", "naive", "--rounds", "1")["rows"]
        self.assertEqual(rows[0].keys(), printed.keys())

    def test_a_model_with_open_dimensions(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "model.onnx"
        path.write_bytes(ANY_SIZE)
        rows = convoy.study([path, SHAPE], kernels="naive", shapes=[(1, 8, 5, 7)], rounds=1)
        self.assertEqual([row["shape"].split(",")[0] for row in rows], ["1x8x5x7", "1x4x6x6"])

    def test_errors_are_the_librarys(self):
        with self.assertRaisesRegex(ValueError, "quick"):
            convoy.study(SHAPE, kernels="quick")

    def test_ctrl_c_stops_calls_that_would_take_minutes(self):
        self.addCleanup(signal.signal, signal.SIGALRM, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        sweep = f"1x{{{','.join(map(str, range(1, 500)))}}}x6x6,k=8,f=3"
        model = convoy.Model(MNIST)
        for call in lambda: convoy.study(sweep, rounds=2000), lambda: model.profile(rounds=10**6):
            with self.assertRaises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                call()
        for thread in threading.enumerate():
            if thread.name == "convoy.study":
                thread.join(60)
                self.assertFalse(thread.is_alive())

    def test_ctrl_c_does_not_wait_for_a_step_that_takes_minutes(self):
        script = """if True:
            import convoy, signal
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            convoy.study("1x64x256x256,k=64,f=63,p=31", kernels="naive")
        """
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
        self.assertEqual(done.returncode, -signal.SIGINT, done.stderr)


class Kernels(unittest.TestCase):
    def test_they_are_the_commands(self):
        printed = command("info")["kernels"]
        built_in = [row for row in convoy.kernels() if row["family"] != "plugin"]
        for row, expected in zip(built_in, printed, strict=True):
            self.assertEqual(row | expected, row)
        available = {row["isa"] for row in convoy.kernels(isa="generic") if row["available"]}
        self.assertEqual(available, {"generic"})

    def assert_plugin_runs(self, path, name):
        convoy.load_plugin(path)
        self.assertIn(name, [row["name"] for row in convoy.kernels()])
        x = random(1, 8, 5, 5)
        assert_close(convoy.conv2d(x, WEIGHT, kernel=name), reference_conv(x, WEIGHT))

    def test_a_plugin_builds_on_the_packages_headers(self):
        plugin = Path(self.enterContext(tempfile.TemporaryDirectory())) / "pixelwise.so"
        source = ROOT / "examples/plugin/pixelwise.c"
        flags = ["-shared", "-fPIC", f"-I{convoy.get_include()}"]
        subprocess.check_call(["cc", *flags, source, "-o", plugin])
        self.assert_plugin_runs(plugin, "pixelwise_generic")
        with self.assertRaisesRegex(OSError, "cannot load the plugin"):
            convoy.load_plugin(source)

    def test_a_plugin_builds_on_the_packages_kit(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copy(ROOT / "examples/plugin/tile.c", folder)
        (folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.21)\nproject(mine C)\nfind_package(convoy REQUIRED)\n"
            "convoy_add_plugin(tile SOURCES tile.c SETS generic)"
        )
        for words in [".", f"-Dconvoy_DIR={convoy.get_cmake_dir()}"], ["--build", "."]:
            subprocess.run(["cmake", *words], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        self.assert_plugin_runs(folder / "tile.so", "tile_generic")
