"""YOLO with seeded weights. Its exporter is under the AGPL, so it only ever runs as a program."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from catalog import Network
from onnx import helper, numpy_helper


def run_exporter(network: Network) -> onnx.ModelProto:
    """Builds the network from its description, with downloads and analytics off."""
    program = Path(sys.executable).with_name("yolo")
    with tempfile.TemporaryDirectory() as folder:
        offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": folder}
        export = ["export", f"model={network.name}.yaml", "format=onnx", f"imgsz={network.size}"]
        for arguments in (["settings", "sync=False"], export):
            subprocess.run([program, *arguments], cwd=folder, env=os.environ | offline, check=True)
        return onnx.load(Path(folder, f"{network.name}.onnx"))


def compute(model: onnx.ModelProto, value: str, pictures: np.ndarray) -> np.ndarray:
    """One intermediate value, for each picture."""
    source = model.graph.input[0].name
    part = onnx.utils.Extractor(model).extract_model([source], [value])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(part.SerializeToString(), options)
    return np.concatenate([session.run(None, {source: each[None]})[0] for each in pictures])


def set_weights(
    graph: onnx.GraphProto, conv: onnx.NodeProto, weight: np.ndarray, bias: np.ndarray
) -> None:
    """Gives the layer tensors of its own, since the exporter shares those that are equal."""
    conv.input[1:] = [f"{conv.name}.weight", f"{conv.name}.bias"]
    used = {name for node in graph.node for name in node.input} - set(conv.input[1:])
    for tensors in (graph.initializer, graph.value_info):
        for index in reversed(range(len(tensors))):
            if tensors[index].name not in used:
                del tensors[index]
    for name, values in zip(conv.input[1:], (weight, bias), strict=True):
        graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))


def seeded_yolo(network: Network, pictures: np.ndarray) -> onnx.ModelProto:
    """The exporter has already folded BatchNorm into the convolutions, with fresh statistics. So
    each convolution in turn gets seeded weights, and a measured BatchNorm is folded into those."""
    model = onnx.shape_inference.infer_shapes(run_exporter(network))
    graph = model.graph
    random = np.random.default_rng(0)
    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    # The one convolution without a bias decodes the boxes, and its weights are fixed.
    for conv in [node for node in graph.node if node.op_type == "Conv" and len(node.input) == 3]:
        weight = random.standard_normal(shapes[conv.input[1]])
        channels = len(weight)
        set_weights(graph, conv, weight, np.zeros(channels))
        output = compute(model, conv.output[0], pictures)
        scale = random.uniform(0.5, 1, channels) / output.std(axis=(0, 2, 3))
        bias = random.uniform(0, 0.5, channels) - scale * output.mean(axis=(0, 2, 3))
        set_weights(graph, conv, weight * scale[:, None, None, None], bias)
    helper.set_model_props(model, {})  # they hold the date of the export
    return model
