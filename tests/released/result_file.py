"""A benchmark result that release 0.1.0 wrote opens whole."""

import json
import unittest
from dataclasses import asdict
from pathlib import Path

from result import read_result

FIXTURE = Path(__file__).with_name("result-v1.json")


class VersionOne(unittest.TestCase):
    def test_every_field_is_read(self):
        written, read = json.loads(FIXTURE.read_text()), asdict(read_result(FIXTURE))
        self.assertEqual((written["version"], len(written["benchmarks"])), (1, 4))
        pairs = [(written[part], read[part]) for part in ("context", "peak_gflops")]
        for old, new in [*pairs, *zip(written["benchmarks"], read["benchmarks"], strict=True)]:
            self.assertEqual({name: new[name] for name in old}, old)


if __name__ == "__main__":
    unittest.main()
