"""`scripts/quantize-mnist8`, whose --help describes the options."""

import argparse
import gzip
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

IDX_HEADER_BYTES, IDX_IMAGES_MAGIC = 16, b"\0\0\x08\x03"
SIDE = 28
PER_CHANNEL_OPSET = 13  # the first in which DequantizeLinear has an axis


def read_digits(file: Path, count: int) -> np.ndarray:
    """Scaled from 0 to 1, as `convoy eval` scales them."""
    data = file.read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    pixels = np.frombuffer(data[IDX_HEADER_BYTES:], np.uint8)
    if not data.startswith(IDX_IMAGES_MAGIC) or not pixels.size or pixels.size % SIDE**2:
        raise ValueError(f"{file} is not an IDX file of {SIDE}x{SIDE} images")
    return pixels.reshape(-1, 1, 1, SIDE, SIDE)[:count].astype(np.float32) / 255


class Digits(quantization.CalibrationDataReader):
    def __init__(self, input_name: str, digits: np.ndarray) -> None:
        self.inputs = ({input_name: digit} for digit in digits)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def modernize(model: onnx.ModelProto) -> onnx.ModelProto:
    """The zoo's file is of opset 8, and lists its weights as inputs, so they would not fold."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 7)
    opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    return onnx.version_converter.convert_version(model, max(opset, PER_CHANNEL_OPSET))


def flatten_biases(model: onnx.ModelProto) -> None:
    """MNIST-8's last bias is a row, and the quantiser fails on one unless it has a single axis."""
    biases = {
        name for node in model.graph.node if node.op_type == "Gemm" for name in node.input[2:]
    }
    for tensor in model.graph.initializer:
        if tensor.name in biases and tensor.dims[:-1] == [1]:
            del tensor.dims[0]
    del model.graph.value_info[:]


def quantize(options: argparse.Namespace) -> None:
    digits = read_digits(options.images, options.digits)
    model = modernize(onnx.load(options.model))
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder, "prepared.onnx")
        quantization.quant_pre_process(model, prepared)  # folds each bias into its layer
        model = onnx.load(prepared)
        flatten_biases(model)
        quantization.quantize_static(
            model,
            options.output,
            Digits(model.graph.input[0].name, digits),
            quant_format=QuantFormat.QOperator if options.qoperator else QuantFormat.QDQ,
            per_channel=not options.per_tensor,
            activation_type=QuantType.QInt8 if options.signed else QuantType.QUInt8,
            weight_type=QuantType.QInt8,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/quantize-mnist8",
        usage="%(prog)s MODEL IMAGES OUTPUT [OPTION...]; see --help",
        add_help=False,
    )
    for name in ("model", "images", "output"):
        parser.add_argument(name, metavar=name.upper(), type=Path)
    parser.add_argument("--digits", type=int, default=1000)
    for flag in ("--qoperator", "--signed", "--per-tensor"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    if options.digits < 1:
        parser.error(f"--digits must be at least 1, not {options.digits}")
    try:
        quantize(options)
    except Exception as error:  # onnx, protobuf and ONNX Runtime share no narrower class
        raise SystemExit(f"quantize-mnist8: {error}") from None


if __name__ == "__main__":
    main()
