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
from catalog import FILES, TORCHSCRIPT_OPSETS, Network, read_networks
from quantized import quantize
from seeded import seeded_module, seeded_pictures
from yolo import seeded_yolo


def plain_session(file: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(file, options)


def write_example(network: Network) -> None:
    """Saves the race's input, and the output that every side must give. Agreeing with it proves
    little unless it has a sane size, and depends on the input by far more than the tolerance."""
    session = plain_session(Path("model.onnx"))
    noise = np.random.default_rng(0).uniform(-1, 1, (2, *network.input_shape)).astype(np.float32)
    output, other = (session.run(None, {session.get_inputs()[0].name: x})[0] for x in noise)
    largest = np.abs(output).max()
    change = np.abs(output - other).max() / largest
    if not (0.1 < largest < 1e4 and change > 3e-3):
        raise SystemExit(f"outputs reach {largest:.3g}, and other input moves them by {change:.2%}")
    np.savez("example.npz", input=noise[0], output=output)


def write_onnx(network: Network, folder: Path) -> None:
    pictures = seeded_pictures(network.size)
    if network.is_quantized:
        quantize(network, folder.with_name(network.source) / "model.onnx", Path("model.onnx"))
    elif network.source == "ultralytics":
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


def write_cases(network: Network, folder: Path) -> None:
    """Folders for `convoy verify`: the race's own file, and those of PyTorch's other exporter.
    Each has the example's input, and ONNX Runtime's output for that very file."""
    picture = np.load(folder / "example.npz")["input"]
    race = Path("cases", f"{network.name}-default")
    race.mkdir(parents=True)
    (race / "model.onnx").hardlink_to(folder / "model.onnx")
    if network.source != "ultralytics":
        module = seeded_module(network)
        for opset in TORCHSCRIPT_OPSETS:
            case = Path("cases", f"{network.name}-torchscript-{opset}")
            case.mkdir()
            try:
                arguments = (torch.from_numpy(picture),)
                file = str(case / "model.onnx")
                torch.onnx.export(module, arguments, file, dynamo=False, opset_version=opset)
            except torch.onnx.errors.UnsupportedOperatorError:
                # Fused attention needs opset 14, but timm can also spell attention out.
                for layer in module.modules():
                    if hasattr(layer, "fused_attn"):
                        layer.fused_attn = False
                torch.onnx.export(module, arguments, file, dynamo=False, opset_version=opset)
    for case in Path("cases").iterdir():
        session = plain_session(case / "model.onnx")
        output = session.run(None, {session.get_inputs()[0].name: picture})[0]
        data = case / "test_data_set_0"
        data.mkdir()
        onnx.save_tensor(onnx.numpy_helper.from_array(picture), data / "input_0.pb")
        onnx.save_tensor(onnx.numpy_helper.from_array(output), data / "output_0.pb")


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


WRITERS = {
    "onnx": write_onnx,
    "cases": write_cases,
    "mnn": write_mnn,
    "ncnn": write_ncnn,
    "litert": write_litert,
}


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
