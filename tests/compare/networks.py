"""The network race's rounds, scores and options, with stand-ins for the runtimes."""

import multiprocessing
import os
import subprocess
import tempfile
import threading
import time
import unittest
from functools import partial
from pathlib import Path

from catalog import FILES, read_networks
from options import missing_forms, read_export_names, read_options
from results import Table, distance_table, score, summaries
from rounds import Side, run_rounds
from worker import Session, Worker

COMPARE = Path(__file__).resolve().parents[2] / "scripts/compare"


def expect_42(output):
    if output != 42:
        raise ValueError(f"{output} is wrong")


def side(run=lambda: None, output=42):
    return lambda: Session(run, lambda: output)


def race(loaders, rounds):
    sides = {name: Side(load, expect_42) for name, load in loaders.items()}
    outcome = run_rounds(sides, rounds, turn_seconds=0)
    return outcome.times, outcome.failures


class Rounds(unittest.TestCase):
    def test_every_other_round_runs_backwards(self):
        with tempfile.TemporaryFile(buffering=0) as log:
            sides = {name: side(partial(log.write, name.encode())) for name in "abc"}
            times, failures = race(sides, rounds=3)
            log.seek(0)
            # Two calls before the check; then one to warm up and one to time, in each turn.
            self.assertEqual(log.read(), b"aabbcc" + b"aabbcc" + b"ccbbaa" + b"aabbcc")
        self.assertEqual([len(times[name]) for name in "abc"], [3, 3, 3])
        self.assertEqual(failures, {})

    def test_a_side_that_fails_drops_out_and_the_rest_finish(self):
        calls = iter(range(100))
        sides = {
            "wrong": side(output=41),
            "right": side(),
            "unloadable": lambda: int("model"),
            "crashes": side(lambda: next(calls) == 4 and os._exit(3)),
        }
        times, failures = race(sides, rounds=3)
        self.assertEqual({name: len(rounds) for name, rounds in times.items()}, {"right": 3})
        self.assertEqual(failures["wrong"], "41 is wrong")
        self.assertIn("'model'", failures["unloadable"])
        self.assertEqual(failures["crashes"], "its process ended with status 3")
        self.assertEqual(multiprocessing.active_children(), [])

    def test_a_side_that_overwrites_its_input_fails(self):
        values = [41]
        overwriting = Session(lambda: values.append(values.pop() + 1), values.pop)
        _, failures = race({"side": lambda: overwriting}, rounds=1)
        self.assertEqual(failures, {"side": "43 is wrong"})

    def test_each_side_has_its_own_check_which_gives_its_distance(self):
        sides = {
            "near": Side(side(), expect_42),
            "far": Side(side(output=63), lambda output: output / 42 - 1),
        }
        self.assertEqual(run_rounds(sides, 1, 0).distances, {"near": 0, "far": 0.5})

    def test_a_side_whose_turn_was_unfair_drops_out(self):
        unfair = Session(lambda: None, lambda: 42, check_turn=lambda: expect_42(0))
        self.assertEqual(race({"side": lambda: unfair}, rounds=1), ({}, {"side": "0 is wrong"}))

    def test_idle_threads_stand_still_between_turns(self):
        spins = multiprocessing.RawValue("q")

        def spin():
            while True:
                spins.value += 1

        def load():
            threading.Thread(target=spin, daemon=True).start()
            return side()()

        with Worker(load, expect_42) as worker:
            worker.take_turn(0.02)
            before = spins.value
            time.sleep(0.05)
            self.assertGreater(before, 0)
            self.assertEqual(spins.value, before)


class Scores(unittest.TestCase):
    def test_a_ratio_pairs_the_times_of_one_round(self):
        row = score({"convoy": [1, 2, 4], "peer": [3, 1, 12]}, ["peer"])
        self.assertEqual(row["median_us"], {"convoy": 2e6, "peer": 3e6})
        self.assertEqual(row["ratio"], 3)

    def test_only_a_peer_that_finished_can_be_the_fastest(self):
        times = {"convoy": [2], "by rule": [1], "slow": [8], "fast": [3]}
        row = score(times, ["slow", "failed", "fast"])
        self.assertEqual((row["fastest_peer"], row["ratio"]), ("fast", 1.5))
        self.assertEqual(row["ratios"]["by rule"], 0.5)
        self.assertIsNone(score(times, [])["ratio"])

    def test_the_summary_takes_each_networks_own_fastest_peer(self):
        rows = [
            score({"convoy": [1], "a": [2], "b": [32]}, "ab"),
            score({"convoy": [1], "a": [50], "b": [8]}, "ab"),
            {"name": "failed"},
        ]
        summary = summaries(rows)
        self.assertAlmostEqual(summary["geometric_mean"]["ratio"], 4)
        self.assertAlmostEqual(summary["geometric_mean"]["ratios"]["a"], 10)
        self.assertEqual(summary["minimum"]["ratio"], 2)

    def test_the_table_shows_milliseconds_and_failures(self):
        row = score({"convoy": [0.002], "a": [0.003]}, "ab")
        line = Table(["a", "b"]).row(row | {"name": "net", "failures": {"b": "crashed"}})
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        self.assertEqual(cells, ["net", "2.00", "3.00 (1.50x)", "failed", "a", "1.50x"])

    def test_the_second_table_shows_distances(self):
        table = distance_table(["a", "b"], [{"name": "net", "distances": {"a": 0.191}}])
        cells = [cell.strip() for cell in table.splitlines()[-1].split("|")[1:-1]]
        self.assertEqual(cells, ["net", "19.10%", "failed"])


class Options(unittest.TestCase):
    def compare(self, *words):
        """Runs the script, which must install nothing."""
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"CONVOY_CACHE_DIR": cache}
            result = subprocess.run(
                [COMPARE, *words], env=environment, capture_output=True, text=True, timeout=20
            )
            self.assertEqual(list(Path(cache).iterdir()), [])
        return result

    def test_words_choose_networks_and_peers(self):
        options = read_options(["resnet", "--peers", "ncnn, MNN", "yolo", "resnet50", "--quick"])
        self.assertEqual(options.networks, ["resnet18", "resnet50", "yolov8n"])
        self.assertEqual((options.peers, options.rounds), (["mnn", "ncnn"], 9))

    def test_the_sets_race_apart(self):
        classic, hybrid = read_options([]), read_options(["--set", "hybrid"])
        self.assertEqual((len(classic.networks), len(classic.peers)), (12, 5))
        in_fp32, int8 = classic.networks + hybrid.networks, read_options(["--set", "int8"])
        self.assertEqual(in_fp32 + int8.networks, list(read_networks()))
        self.assertEqual((int8.int8, int8.peers), (True, ["onnxruntime", "openvino"]))
        self.assertEqual(read_options(["yolo", "--set=int8"]).networks, ["yolov8n_int8"])
        self.assertEqual(read_options(["yolo", "--set=hybrid"]).networks, ["yolov8n"])
        self.assertEqual(read_options(["yolov8n_int8"]).networks, ["yolov8n_int8"])
        self.assertEqual(hybrid.peers, ["onnxruntime", "openvino"])
        self.assertEqual(read_options(["resnet", "--set=hybrid"]).networks, ["resnetv2_50d_gn"])
        self.assertEqual(read_options(["convnext"]).networks, ["convnext_tiny"])
        self.assertEqual(read_export_names([]), in_fp32)

    def test_only_what_is_missing_is_exported(self):
        with tempfile.TemporaryDirectory() as folder:
            self.assertEqual(missing_forms(Path(folder), []), ["onnx"])
            for name in (*FILES["onnx"], FILES["ncnn"][0]):
                Path(folder, name).touch()
            self.assertEqual(missing_forms(Path(folder), ["onnx", "ncnn"]), ["ncnn"])

    def test_help_comes_before_any_download(self):
        for words in ("layers --help", "models x.onnx -h", "networks --help", "--quick --help"):
            result = self.compare(*words.split())
            self.assertEqual(result.returncode, 0)
            self.assertIn("--turn-ms", result.stdout)

    def test_so_does_a_bad_word(self):
        for words in (
            "alexnet",
            "--peers tvm",
            "--rounds 0",
            "--baseline nowhere",
            "int8 --peers mnn",
        ):
            result = self.compare("networks", *words.split())
            self.assertEqual(result.returncode, 2)
            self.assertIn(words.split()[-1], result.stderr)


if __name__ == "__main__":
    unittest.main()
