"""Profiles one MNIST-8 prediction under each kernel family and compiled, and writes the page."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from findings import Variant, profile_variant, time_in_turns
from firmware import INT8_MODEL, Firmware, run_firmware, scribbles
from profilers import Program, StudyError, run
from report import draw_heaps, microcontroller, replace_microcontroller, write_page

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILT_IN_MODEL = ROOT / "cli/builtin/mnist8.onnx"
FAMILIES = ("naive", "im2col", "winograd", "direct")


def family_variant(family: str, predict: Path, model: Path, valgrind_isa: str) -> Variant:
    command = [str(predict), str(model)]
    return Variant(
        name=family,
        under_valgrind=Program(command, {"CONVOY_KERNEL": family, "CONVOY_ISA": valgrind_isa}),
        plain=Program(command, {"CONVOY_KERNEL": family}),
        prediction="convoy_model_run",
    )


def build_compiled(build: Path, model: Path, isa: str) -> Program:
    """Follows docs/compiling.md, with kernels chosen by rule."""
    folder = build / "papers/mnist8-profile" / f"compiled-{isa}"
    generate = [str(build / "convoy"), "compile", str(model), "--name", "mnist", "--isa", isa]
    run(Program([*generate, "--output-dir", str(folder)], {"CONVOY_TUNING": "off"}), [])
    program = str(folder / "predict")
    link = [os.environ.get("CC", "cc"), "-O2", "-gdwarf-4", "-g1", "-o", program]
    link += [f"-I{folder}", f"-I{ROOT / 'include'}", str(HERE / "compiled.c")]
    link += [str(folder / "mnist.c"), "-Wl,--gc-sections,--as-needed"]
    link += [str(build / "libconvoy_dispatch.a"), "-lsleef", "-pthread", "-lm"]
    subprocess.run(link, check=True)
    return Program([program])


def compiled_variant(build: Path, model: Path, facts: dict[str, str]) -> Variant:
    return Variant(
        name="compiled",
        under_valgrind=build_compiled(build, model, facts["valgrind_isa"]),
        plain=build_compiled(build, model, facts["isa"]),
        prediction="mnist_run",
    )


def measure_firmware(build: Path, model: Path) -> dict[tuple[str, str], Firmware]:
    """By the type of the arithmetic, and what it is optimised for."""
    folder = build / "papers/mnist8-profile/cortex-m"
    return {
        (kind, goal): run_firmware(build / "convoy", file, goal, scribbles(10), folder)
        for kind, file in [("fp32", model), ("int8", INT8_MODEL)]
        for goal in ["speed", "size"]
    }


def output_of(*command: str) -> str:
    environment = Program([]).environment()
    return subprocess.check_output(command, env=environment, text=True).strip()


def facts_of_any_machine(model: Path) -> dict[str, str]:
    built_in = "the built-in MNIST-8 (the zoo's graph, with weights of our own)"
    return {
        "model": built_in if model == BUILT_IN_MODEL else f"the given file `{model.name}`",
        "arm_gcc": output_of("arm-none-eabi-gcc", "-dumpversion"),
    }


def gather_facts(build: Path, model: Path) -> dict[str, str]:
    bench = str(build / "convoy-bench")
    flags = ["--benchmark_filter=peak/fma/generic", "--benchmark_format=json"]
    context = json.loads(output_of(bench, *flags))["context"]
    return {
        **facts_of_any_machine(model),
        "cpu": context["cpu"],
        "compiler": context["compiler"],
        "isa": context["isa"],
        "valgrind_isa": "avx2" if context["isa"] == "avx512" else context["isa"],
        "valgrind": output_of("valgrind", "--version"),
    }


def study(build: Path, model: Path, output: Path) -> None:
    programs = build / "papers/mnist8-profile"
    facts = gather_facts(build, model)
    variants = [
        family_variant(family, programs / "study-predict", model, facts["valgrind_isa"])
        for family in FAMILIES
    ]
    for variant in variants:
        run(variant.plain, [])  # so that a bad model is reported before the slow part
    variants.append(compiled_variant(build, model, facts))

    empty = Program([str(programs / "study-empty")])
    empty_times, *times = time_in_turns([empty, *(variant.plain for variant in variants)])
    studies = []
    for variant, variant_times in zip(variants, times, strict=True):
        print(f"== Profiling {variant.name}", file=sys.stderr)
        studies.append(profile_variant(variant))
        studies[-1].times = variant_times

    firmware = measure_firmware(build, model)

    output.mkdir(parents=True, exist_ok=True)
    draw_heaps(studies, output / "heap.svg")
    (output / "README.md").write_text(write_page(studies, empty_times, firmware, facts))
    print(output / "README.md")


def study_only_cortex_m(build: Path, model: Path, output: Path) -> None:
    path = output / "README.md"
    page = path.read_text()
    text = microcontroller(measure_firmware(build, model), facts_of_any_machine(model))
    path.write_text(replace_microcontroller(page, text))
    print(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/profile-study", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--model", type=Path, default=BUILT_IN_MODEL)
    parser.add_argument("--output-dir", type=Path, default=HERE)
    parser.add_argument("--only-cortex-m", action="store_true")
    arguments = parser.parse_args()
    chosen = study_only_cortex_m if arguments.only_cortex_m else study
    try:
        chosen(arguments.build, arguments.model.resolve(), arguments.output_dir)
    except (StudyError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"profile-study: {error}")


if __name__ == "__main__":
    main()
