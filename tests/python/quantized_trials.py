"""Quantises random networks in every way that ONNX Runtime's tool offers, and compares convoy with
ONNX Runtime, whose optimisations are off.

Usage: quantized_trials.py FIRST_SEED COUNT [FOLDER]
Each model that fails is left in FOLDER.
"""

import logging
import sys
import tempfile
from functools import cache
from pathlib import Path

import convoy
import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from random_networks import random_network
from support import model_bytes

logging.disable(logging.WARNING)  # the quantiser's advice
onnxruntime.set_default_logger_severity(4)


def run_plainly(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    return [session.run(None, {"x": x})[0] for x in inputs]


@cache
def onnxruntime_saturates():
    """Its integer kernels do on x86 CPUs without VNNI, unless the weights have only 7 bits."""
    product = "(uint8[1,2] x) => (int32[1,1] y) { y = MatMulInteger(x, w) }"
    model = model_bytes(product, w=np.full((2, 1), 127, np.int8))
    return run_plainly(model, [np.full((1, 2), 255, np.uint8)])[0].item() != 2 * 255 * 127


class Inputs(quantization.CalibrationDataReader):
    def __init__(self, arrays):
        self.feeds = ({"x": array} for array in arrays)

    def get_next(self):
        return next(self.feeds, None)


def is_linear(node):
    return any(attribute.s == b"linear" for attribute in node.attribute)


def quantize(model, inputs, random, file):
    """Returns the settings that it drew."""

    def chance(share):
        return bool(random.random() < share)

    form = str(random.choice(["QDQ", "QDQ", "QOperator", "QOperator", "dynamic"]))
    signed = chance(0.35)
    settings = {
        "per_channel": chance(0.5),
        "reduce_range": chance(0.2) or (form != "QDQ" and onnxruntime_saturates()),
        "weight_type": QuantType.QInt8 if signed or chance(0.7) else QuantType.QUInt8,
        "extra_options": {"WeightSymmetric": chance(0.6)},
    }
    if form == "dynamic":
        settings["extra_options"]["MatMulConstBOnly"] = chance(0.5)
        quantization.quantize_dynamic(model, file, **settings)
        return form, settings
    settings["activation_type"] = QuantType.QInt8 if signed else QuantType.QUInt8
    settings["nodes_to_exclude"] = [node.name for node in model.graph.node if chance(0.04)]
    if form == "QOperator":  # ONNX Runtime cuts the fractions off interpolated bytes
        settings["nodes_to_exclude"] += [node.name for node in model.graph.node if is_linear(node)]
    rarer = ["ActivationSymmetric", "ForceQuantizeNoInputCheck"]
    if form == "QDQ":
        rarer += ["DedicatedQDQPair", "AddQDQPairToWeight", "QDQKeepRemovableActivations"]
        rarer += ["UseQDQContribOps"]
        settings["op_types_to_quantize"] = ["Conv", "Gemm", "MatMul"] if chance(0.1) else None
        unrounded = ["Conv", "Gemm", "MatMul"] if chance(0.1) else []
        settings["extra_options"]["OpTypesToExcludeOutputQuantization"] = unrounded
        settings["extra_options"]["QuantizeBias"] = chance(0.85)
    settings["extra_options"] |= {name: True for name in rarer if chance(0.2)}
    quantization.quantize_static(model, file, Inputs(inputs), QuantFormat[form], **settings)
    return form, settings


def distance(outputs, others):
    return np.mean([np.abs(a - b).mean() for a, b in zip(outputs, others, strict=True)])


def check(model_file, inputs, expected, unquantized):
    """A sum near a tie may round the other way, and move others after it. But the outputs must stay
    much nearer to ONNX Runtime's than the float network's do."""
    model = convoy.Model(model_file, accuracy="strict")
    got = [model.run(x)[0] for x in inputs]
    assert [y.shape for y in got] == [y.shape for y in expected], "the shapes differ"
    error, noise = distance(got, expected), distance(unquantized, expected)
    assert error <= noise / 2 + 1e-6, f"off by {error:.3g}; quantising moved it by {noise:.3g}"
    if all("int8" in layer["kernel"] for layer in model.layers if layer["flops"]):
        for setting in ({"kernel": "naive"}, {"threads": 3}):
            other = convoy.Model(model_file, **setting).run(inputs[-1])[0]
            assert np.array_equal(other, got[-1]), f"{setting} changes the result"


def trial(seed, folder):
    """Returns False if ONNX Runtime cannot quantise the network so, or cannot run its own file."""
    random = np.random.default_rng(seed)
    model, shapes = random_network(random)
    float_model, file = model.SerializeToString(), Path(folder, f"{seed}.onnx")
    low = random.choice([-1, -0.2, 0])
    inputs = [random.uniform(low, 1, shape).astype(np.float32) for shape in shapes * 6]
    typical = [random.uniform(low, 1, shapes[0]).astype(np.float32) for _ in range(3)]
    try:
        model = onnx.shape_inference.infer_shapes(model)
        if random.random() < 0.5:
            onnx.save(model, file)
            quantization.quant_pre_process(file, file, skip_symbolic_shape=True)
            model = onnx.load(file)
        settings = quantize(model, typical, random, file)
        expected = run_plainly(file, inputs)
    except Exception:
        file.unlink(missing_ok=True)
        return False
    try:
        check(file, inputs, expected, run_plainly(float_model, inputs))
    except (AssertionError, ValueError, convoy.UnsupportedError) as error:
        raise AssertionError(f"seed {seed}: {error}; {settings}") from None
    file.unlink()
    return True


def main():
    first, count = map(int, sys.argv[1:3])
    compared = failed = 0
    with tempfile.TemporaryDirectory() as temporary:
        for seed in range(first, first + count):
            try:
                compared += trial(seed, sys.argv[3] if len(sys.argv) > 3 else temporary)
            except AssertionError as error:
                print(error, flush=True)
                failed += 1
    print(f"{compared} agree, {failed} fail, and ONNX Runtime declined {count - compared - failed}")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
