"""Reading winners from a study's rows, and drawing them."""

import unittest
from xml.etree import ElementTree

from cells import CACHES, PANELS, Cell
from drawings import COLOURS, draw_errors, draw_map
from regenerate import write_page

SVG = "{http://www.w3.org/2000/svg}"
ROWS = [
    {"family": "fft", "ratio": 6.0, "gflops": 600, "error": 2e-7},
    {"family": "fft", "ratio": 4.0, "gflops": 400, "error": 9e-7},
    {"family": "winograd", "ratio": 2.0, "gflops": 200, "error": 3e-6},
    {"family": "direct", "ratio": 1.0, "gflops": 100, "error": 5e-7},
    {"family": "im2col", "ratio": 0.5, "gflops": 50, "error": 5e-7},
]
LAYERS = [(line, taps) for panel in PANELS for line in panel.lines for taps in panel.filters]


def same_everywhere(by_rule):
    return {(caches, *layer): Cell(ROWS, by_rule) for caches in CACHES for layer in LAYERS}


class AlgorithmMap(unittest.TestCase):
    def test_a_cell_shows_the_lead_over_the_next_family_and_stars_a_wrong_rule(self):
        for by_rule, label in (("fft", "3.0"), ("direct", "3.0*")):
            drawing = ElementTree.fromstring(draw_map(same_everywhere(by_rule)))
            labels = [text.text for text in drawing.iter(f"{SVG}text")]
            fills = [box.get("fill") for box in drawing.iter(f"{SVG}rect")]
            self.assertEqual(labels.count(label), 2 * len(LAYERS))
            self.assertEqual(fills.count(COLOURS["fft"]), 2 * len(LAYERS))

    def test_a_faster_family_is_further_right_and_a_larger_error_higher(self):
        drawing = ElementTree.fromstring(draw_errors(same_everywhere("fft")))
        dots = {group.get("fill"): group[0] for group in drawing.iter(f"{SVG}g")}
        fft, winograd = dots[COLOURS["fft"]], dots[COLOURS["winograd"]]
        self.assertGreater(int(fft.get("cx")), int(winograd.get("cx")))
        self.assertGreater(int(fft.get("cy")), int(winograd.get("cy")))

    def test_the_page_counts_a_family_by_its_fastest_kernel(self):
        page = write_page({"cpu": "A", "isa": "avx2", "compiler": "B"}, same_everywhere("fft"))
        count = len(LAYERS)
        self.assertIn(f"| `fft` | {count} | {count} | {count} | 2.0e-07 | 2.0e-07 |", page)


if __name__ == "__main__":
    unittest.main()
