"""The networks of the whole-model benchmark, as networks.tsv lists them."""

import csv
from dataclasses import dataclass
from pathlib import Path

# PyTorch's older exporter, which goes through TorchScript, spells out more at lower opsets.
TORCHSCRIPT_OPSETS = (17, 13)

# The files of each form of a network, all in one folder.
FILES = {
    "onnx": ("model.onnx", "example.npz"),
    "mnn": ("model.mnn",),
    "ncnn": ("model.ncnn.param", "model.ncnn.bin"),
    "litert": ("model.tflite",),
    "cases": ("cases",),  # a folder in ONNX's test layout for each exporter
}

# The form that each peer reads.
PEER_FORMS = {
    "onnxruntime": "onnx",
    "openvino": "onnx",
    "mnn": "mnn",
    "ncnn": "ncnn",
    "xnnpack": "litert",
}

# The sets of networks, with the peers that each races by default.
SET_PEERS = {
    "classic": list(PEER_FORMS),
    "hybrid": ["onnxruntime", "openvino"],
    "int8": ["onnxruntime", "openvino"],
}


@dataclass(frozen=True)
class Network:
    name: str
    source: str  # torchvision, timm or ultralytics; or the network that it is quantised from
    size: int  # the picture's height and width
    set: str

    @property
    def is_quantized(self) -> bool:
        return self.set == "int8"

    @property
    def input_shape(self) -> tuple[int, int, int, int]:
        return (1, 3, self.size, self.size)


def read_networks() -> dict[str, Network]:
    with Path(__file__).with_name("networks.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {
            row["name"]: Network(row["name"], row["source"], int(row["size"]), row["set"])
            for row in rows
        }
