"""CPU convolution kernels and ONNX models, from Python.

model = convoy.Model("net.onnx")
outputs = model.run(x)
y = convoy.conv2d(x, weight, bias, padding=1)
rows = convoy.study("1x{16,32}x28x28,k=64,f=3,p=1")
"""

from convoy import _native
from convoy._conv import Conv, conv2d
from convoy._kernels import get_cmake_dir, get_include, kernels, load_plugin
from convoy._model import Model, Quantization, Tensor
from convoy._native import UnsupportedError
from convoy._study import study

__version__ = _native.version
__all__ = [
    "Conv",
    "Model",
    "Quantization",
    "Tensor",
    "UnsupportedError",
    "conv2d",
    "get_cmake_dir",
    "get_include",
    "kernels",
    "load_plugin",
    "study",
]
