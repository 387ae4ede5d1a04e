"""The Python package against onnxruntime.InferenceSession.run, and against a call from C.

`scripts/compare python` runs this. Every side has one thread, and the sides take turns in rounds.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import convoy
import numpy as np
import onnxruntime

Side = Callable[[], float]
EDGES = range(160, 481, 64)  # of the pictures: six heights by six widths
TURN_CALLS = 2000


def open_peer(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def random_array(shape: tuple[Any, ...]) -> Any:
    return np.random.default_rng(0).random(shape, np.float32)


def check_agreement(ours: list[Any], theirs: list[Any]) -> None:
    for got, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5 + 1e-4 * abs(expected).max())


def race(sides: dict[str, Side], rounds: int) -> dict[str, Any]:
    """Each side's time in each round. Odd rounds run backwards, so that a drift favours nobody."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for number in range(rounds):
        for name in reversed(sides) if number % 2 else sides:
            times[name].append(sides[name]())
    return {name: np.array(values) for name, values in times.items()}


def medians(figures: dict[str, Any], times: dict[str, Any]) -> dict[str, float]:
    ratios = {"ratio": times["onnxruntime"] / times["python"]}
    return {key: float(np.median(values)) for key, values in (figures | ratios).items()}


def microseconds_of(statement: str, **names: Any) -> Side:
    timer = timeit.Timer(statement, globals=names)
    return lambda: 1e6 * statistics.median(timer.repeat(20, TURN_CALLS // 20)) / (TURN_CALLS // 20)


def microseconds_from_c(path: Path) -> float:
    """By the package's own command, so on the same code and kernels."""
    command = [str(Path(sys.executable).with_name("convoy")), "time", str(path), "--json"]
    command += ["--iterations", "10"]  # a short turn, since the speed of a machine drifts
    printed = subprocess.check_output(command, env=os.environ | {"CONVOY_TUNING": "off"})
    return float(json.loads(printed)["median_us"])


def race_calls(path: Path, rounds: int) -> dict[str, float]:
    model, peer = convoy.Model(path, threads=1, tuning=False), open_peer(path)
    name, _, shape = model.inputs[0]
    inputs = {name: random_array(shape or ())}
    check_agreement(model.run(inputs), peer.run(None, inputs))
    sides = {
        "python": microseconds_of("model.run(x)", model=model, x=inputs[name]),
        "c": lambda: microseconds_from_c(path),
        "onnxruntime": microseconds_of("peer.run(None, inputs)", peer=peer, inputs=inputs),
    }
    times = race(sides, rounds)
    figures = {f"{side}_us": values for side, values in times.items()}
    figures["overhead_us"] = times["python"] - times["c"]
    return medians(figures, times)


def race_new_sizes(path: Path, rounds: int) -> dict[str, float]:
    """Each turn opens the model, and runs it once on each size."""
    name = convoy.Model(path).inputs[0].name
    pictures = [{name: 255 * random_array((1, 3, *size))} for size in product(EDGES, EDGES)]
    check_agreement(convoy.Model(path).run(pictures[7]), open_peer(path).run(None, pictures[7]))
    opening: dict[str, list[float]] = {"python": [], "onnxruntime": []}

    def milliseconds_of(side: str, open_model: Callable[[], Any], *arguments: None) -> float:
        start = time.perf_counter()
        model = open_model()
        opened = time.perf_counter()
        for picture in pictures:
            model.run(*arguments, picture)
        opening[side].append(1e3 * (opened - start))
        return 1e3 * (time.perf_counter() - opened)

    sides: dict[str, Side] = {
        "python": lambda: milliseconds_of("python", lambda: convoy.Model(path, threads=1)),
        "onnxruntime": lambda: milliseconds_of("onnxruntime", lambda: open_peer(path), None),
    }
    times = race(sides, rounds)
    figures = {f"{side}_ms": values for side, values in times.items()}
    figures |= {f"{side}_opening_ms": values for side, values in opening.items()}
    return medians(figures, times)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare python")
    parser.add_argument("model", type=Path, help="a small model, or its folder")
    parser.add_argument("--open-model", type=Path, help="a model that takes pictures of any size")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--quick", dest="rounds", action="store_const", const=9)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    os.environ["CONVOY_THREADS"] = "1"
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # the command inherits it
    model = options.model / "model.onnx" if options.model.is_dir() else options.model
    results = {"calls": race_calls(model, options.rounds)}
    if options.open_model:
        results["new_sizes"] = race_new_sizes(options.open_model, options.rounds)
    if options.json:
        print(json.dumps({"onnxruntime": onnxruntime.__version__, **results}))
        return
    print(f"Against ONNX Runtime {onnxruntime.__version__}; medians of {options.rounds} rounds")
    for title, figures in results.items():
        print(
            f"\n{title}", *(f"  {key:24}{value:9.2f}" for key, value in figures.items()), sep="\n"
        )


if __name__ == "__main__":
    main()
