"""`convoy study`. It is in Python for the sake of strict CSV and XML parsers."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

FAULTY_PLUGIN, CONVOY = sys.argv[1:]
SHAPE = "1x2x4x4,k=2,f=1"
SVG = "{http://www.w3.org/2000/svg}"


class Study(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def study(self, *arguments, code=0):
        environment = {key: value for key, value in os.environ.items() if "CONVOY_" not in key}
        command = [CONVOY, "study", "--peer=off", "--isa=generic", "--rounds=1", *arguments]
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment, cwd=self.folder
        )
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def csv_rows(self):
        with (self.folder / "rows.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file, strict=True))

    def plot_text(self, tag):
        return [node.text for node in ElementTree.parse(self.folder / "plot.svg").iter(SVG + tag)]

    def test_the_csv_and_the_json_hold_the_same_rows(self):
        done = self.study(f"{SHAPE},relu", "--kernel=naive,im2col", "--json", "--csv=rows.csv")
        rows = json.loads(done.stdout)["rows"]
        self.assertEqual({row["family"] for row in rows}, {"naive", "im2col"})
        for row, line in zip(rows, self.csv_rows(), strict=True):
            self.assertEqual(list(row), list(line))
            for key, value in row.items():
                if isinstance(value, float):
                    self.assertAlmostEqual(float(line[key]), value, delta=1e-5 * value)
                else:
                    self.assertEqual(line[key], "" if value is None else str(value))
        again = json.loads(self.study("rows.csv", "--kernel=naive", "--json").stdout)["rows"]
        self.assertEqual([row["shape"] for row in again], [rows[0]["shape"]])

    def test_an_int8_layer_races_its_own_kernels_and_has_no_peak(self):
        sweep = "1x8x6x6,k=8,f=3,{,swish},{,residual},int8"
        done = self.study(sweep, SHAPE, "--json", "--csv=rows.csv", "--plot=plot.svg")
        rows = json.loads(done.stdout)["rows"]
        fusions = {"", "int8", "swish,int8", "residual,int8", "residual,swish,int8"}
        self.assertEqual({row["fusion"] for row in rows}, fusions)
        for row in rows:
            is_int8 = row["fusion"].endswith("int8")
            self.assertEqual("int8" in row["kernel"], is_int8)
            self.assertEqual(row["peak_share"] is None, is_int8)
            self.assertTrue(row["error"] == 0 or not is_int8)
        again = json.loads(self.study("rows.csv", "--kernel=naive", "--json").stdout)["rows"]
        self.assertEqual({row["fusion"] for row in again}, fusions)

    def test_a_plugin_is_never_given_an_int8_layer(self):
        done = self.study(f"{SHAPE},int8", "--plugin", FAULTY_PLUGIN, "--kernel=aborts,naive")
        self.assertIn("aborts refuses: it takes only float32 layers", done.stderr)

    def test_any_name_stays_text(self):
        names = [b"=1+1", b"@SUM(A1)", b"-2", b'<a&"b>]]>,;\n\x1b[31m\xff']
        lines = [b'"%s",%s\n' % (name.replace(b'"', b'""'), SHAPE.encode()) for name in names]
        (self.folder / "list").write_bytes(b"".join(lines))
        done = self.study("list", "--kernel=naive", "--csv=rows.csv", "--plot=plot.svg")
        expected = ["'=1+1", "'@SUM(A1)", "'-2", names[-1].decode(errors="replace")]
        self.assertEqual([row["layer"] for row in self.csv_rows()], expected)
        self.assertIn('<a&"b>]]>,;\ufffd\ufffd[31m\ufffd', self.plot_text("text"))
        self.assertNotIn("\x1b", done.stdout)

    def test_a_sweep_has_a_line_for_each_kernel_and_a_crossover_where_the_winner_changes(self):
        # Each of the two kernels refuses the other's layers. A shell has expanded the braces.
        layers = [f"1x2x3x3,k=2,f={f},p=same,{fusion}" for f in (1, 3) for fusion in ("", "relu")]
        kernels = "--kernel=wrong_when_tall,winograd_2x2_3x3_generic"
        self.study("--plugin", FAULTY_PLUGIN, kernels, *layers, "--plot=plot.svg")
        tooltips = self.plot_text("title")
        self.assertEqual(tooltips.count("winograd_2x2_3x3_generic"), 2)
        self.assertEqual(tooltips.count("crossover from plugin to winograd, between 1 and 3"), 2)
        labels = {"filter height (and with it filter width)", "no fusion", "relu"}
        self.assertLessEqual(labels, set(self.plot_text("text")))

    def test_a_wrong_or_crashing_kernel_gets_no_time_and_the_rest_do(self):
        done = self.study(
            SHAPE,
            "--plugin",
            FAULTY_PLUGIN,
            "--kernel=aborts,wrong_value,naive",
            "--csv=rows.csv",
            "--plot=plot.svg",
            code=1,
        )
        self.assertRegex(done.stdout, "aborts +wrong, so not timed: .*crashed")
        timed = {row["kernel"]: bool(row["median_us"]) for row in self.csv_rows()}
        self.assertEqual(timed, {"naive_generic": True, "aborts": False, "wrong_value": False})
        self.assertEqual(self.plot_text("text").count("wrong, so not timed"), 2)

    def test_a_refusal_names_its_cause_and_keeps_the_old_files(self):
        (self.folder / "old.csv").write_text(SHAPE)
        for code, cause, *arguments in [
            (1, "at most 1000", "1x{1..999}x{1..999}x1,k=1,f=1", "--csv=old.csv"),
            (1, "would replace ./old.csv", "old.csv", "--csv=./old.csv"),
            (1, "missing/plot.svg", SHAPE, "--csv=old.csv", "--plot=missing/plot.svg"),
            (2, "SVG", SHAPE, "--csv=old.csv", "--plot=plot.png"),
            (2, "the same file", SHAPE, "--csv=old.csv", "--plot=old.csv"),
            (2, "above 0, not '-1'", SHAPE, "--seconds=-1"),
        ]:
            done = self.study(*arguments, code=code)
            self.assertIn(cause, done.stderr)
            self.assertEqual(done.stdout, "")
        self.assertEqual([file.read_text() for file in self.folder.iterdir()], [SHAPE])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
