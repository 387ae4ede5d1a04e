"""A network as onnxruntime.quantization writes it, with the settings that suit x86: QDQ, uint8
activations, and int8 weights with a scale for each channel."""

from pathlib import Path

import numpy as np
import onnx
from catalog import Network
from onnxruntime import quantization

CALIBRATION_PICTURES = 8


class Pictures(quantization.CalibrationDataReader):
    """Noise like the race's input, from another seed."""

    def __init__(self, name: str, network: Network) -> None:
        shape = (CALIBRATION_PICTURES, *network.input_shape)
        noise = np.random.default_rng(1).uniform(-1, 1, shape).astype(np.float32)
        self.inputs = ({name: picture} for picture in noise)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def quantize(network: Network, source: Path, destination: Path) -> None:
    quantization.quant_pre_process(source, destination)
    model = onnx.load(destination)
    quantization.quantize_static(
        model,
        destination,
        Pictures(model.graph.input[0].name, network),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )
