"""Writes one of the benchmark's networks in the form that a runtime reads. This needs PyTorch, and
so runs in an environment of its own. The other forms need the ONNX form to be there already."""

import argparse
import runpy
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from catalog import FILES, Network, read_networks
from seeded import seeded_module, seeded_pictures
from yolo import seeded_yolo


def write_example(network: Network) -> None:
    """Saves the race's input, and the output that every side must give. Agreeing with it proves
    little unless it has a sane size, and depends on the input by far more than the tolerance."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession("model.onnx", options)
    noise = np.random.default_rng(0).uniform(-1, 1, (2, *network.input_shape)).astype(np.float32)
    output, other = (session.run(None, {session.get_inputs()[0].name: x})[0] for x in noise)
    largest = np.abs(output).max()
    change = np.abs(output - other).max() / largest
    if not (0.1 < largest < 1e4 and change > 3e-3):
        raise SystemExit(f"outputs reach {largest:.3g}, and other input moves them by {change:.2%}")
    np.savez("example.npz", input=noise[0], output=output)


def write_onnx(network: Network, _: Path) -> None:
    pictures = seeded_pictures(network.size)
    if network.source == "ultralytics":
        onnx.save(seeded_yolo(network, pictures[::2].numpy()), "model.onnx")
    else:
        torch.onnx.export(
            seeded_module(network),
            (pictures[:1],),
            "model.onnx",
            input_names=["image"],
            output_names=["output"],
            external_data=False,
            verbose=False,
        )
    write_example(network)


def write_mnn(_: Network, folder: Path) -> None:
    """Calls the converter itself. Its `mnnconvert` wrapper would install a logging client, and
    report each conversion to its makers."""
    import _tools

    files = ["--modelFile", str(folder / "model.onnx"), "--MNNModel", "model.mnn"]
    _tools.mnnconvert(["mnnconvert", "-f", "ONNX", *files, "--keepInputFormat=0"])


def run_pnnx(network: Network, source: str) -> None:
    shape = ",".join(map(str, network.input_shape))
    program = Path(sys.executable).with_name("pnnx")
    subprocess.run([program, source, f"inputshape=[{shape}]", "fp16=0"], check=True)


def pytorch_module(network: Network, folder: Path) -> torch.nn.Module:
    """YOLO's own module is never imported. pnnx rebuilds one from the ONNX file."""
    if network.source != "ultralytics":
        return seeded_module(network)
    Path("rebuilt.onnx").symlink_to(folder / "model.onnx")
    run_pnnx(network, "rebuilt.onnx")
    return runpy.run_path("rebuilt_pnnx.py", run_name="rebuilt")["Model"]().eval()


def write_ncnn(network: Network, folder: Path) -> None:
    """From TorchScript, since from ONNX a global pool becomes ncnn's slower, general reduction."""
    example = torch.zeros(network.input_shape)
    torch.jit.trace(pytorch_module(network, folder), example).save("model.pt")
    run_pnnx(network, "model.pt")


def write_litert(network: Network, folder: Path) -> None:
    """With channels last in pictures, in and out, which is XNNPACK's own layout."""
    import litert_torch

    gives_picture = np.load(folder / "example.npz")["output"].ndim == 4
    module = litert_torch.to_channel_last_io(
        pytorch_module(network, folder), args=[0], outputs=[0] if gives_picture else None
    )
    example = torch.zeros(1, network.size, network.size, 3)
    litert_torch.convert(module.eval(), (example,)).export("model.tflite")


WRITERS = {"onnx": write_onnx, "mnn": write_mnn, "ncnn": write_ncnn, "litert": write_litert}


def main() -> None:
    networks = read_networks()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=networks)
    parser.add_argument("folder", type=Path)
    parser.add_argument("forms", nargs="+", choices=WRITERS)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for form in arguments.forms:
        # Converters leave much behind, and an interrupted one must leave nothing that looks whole.
        with tempfile.TemporaryDirectory(dir=folder) as workshop, chdir(workshop):
            WRITERS[form](networks[arguments.name], folder)
            for name in FILES[form]:
                Path(name).replace(folder / name)


if __name__ == "__main__":
    main()
