"""Single convolutions, with PyTorch's arguments."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from convoy import _native
from convoy._arrays import Array, ArrayLike, as_array
from convoy._plans import Planner
from convoy._settings import (
    Accuracy,
    Threads,
    Tuning,
    make_settings,
    one_of,
    optional_text,
    whole_number,
)

Sizes: TypeAlias = int | Sequence[int]
Padding: TypeAlias = Sizes | Literal["valid", "same"]
Layout: TypeAlias = Literal["nchw", "nhwc"]


class Request(NamedTuple):
    """What makes a convoy_conv_shape, and the layout."""

    input_shape: tuple[int, ...]
    nhwc: bool
    out_channels: int
    filter: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int


def read_sizes(name: str, given: Sizes, count: int, least: int) -> tuple[int, ...]:
    """Fewer numbers than `count` repeat: (y, x) pads as (y, x, y, x)."""
    values = given if isinstance(given, Sequence | np.ndarray) else [given]
    if len(values) == 0 or count % len(values):
        lengths = "1 or 2" if count == 2 else "1, 2 or 4"
        raise ValueError(f"{name} must have {lengths} numbers, not {len(values)}")
    return tuple(whole_number(name, value, least) for value in values) * (count // len(values))


def read_padding(
    padding: Padding, filter: Sequence[int], stride: Sequence[int], dilation: Sequence[int]
) -> tuple[int, ...]:
    if not isinstance(padding, str):
        return read_sizes("padding", padding, 4, 0)
    if not one_of("padding, unless it is numbers,", padding, {"valid": False, "same": True}):
        return (0, 0, 0, 0)
    if max(stride) > 1:
        raise ValueError('padding="same" needs a stride of 1')
    rows, columns = ((size - 1) * step for size, step in zip(filter, dilation, strict=True))
    return (rows // 2, columns // 2, rows - rows // 2, columns - columns // 2)


class Conv(Planner):
    """A convolution that packs its weights once, for any number of calls, shapes and threads.

        conv = convoy.Conv(weight, bias, padding=1)
        y = conv(x)

    weight: (out_channels, channels // groups, height, width). It is copied, as is the bias.
    stride, dilation: one number, or (y, x).
    padding: those, or (top, left, bottom, right), "valid" or "same".
    layout: of the input and the output. "nhwc" is the faster, since kernels work in it.
    kernel: forces a family or a kernel. One that refuses the shape raises UnsupportedError.

    The other keywords are those of Model. The first input's shape decides the kernel.
    """

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        layout: Layout = "nchw",
        threads: Threads = None,
        kernel: str | None = None,
        isa: str | None = None,
        accuracy: Accuracy = None,
        tuning: Tuning = None,
    ) -> None:
        self._plans = []
        self._settings = make_settings(threads=threads, isa=isa, accuracy=accuracy, tuning=tuning)
        self._forced = optional_text("kernel", kernel)
        weight = as_array("weight", weight, np.float32)
        if weight.ndim != 4:
            raise ValueError(
                "weight must have the shape (out_channels, channels // groups, height, width), "
                f"not {weight.shape}"
            )
        out_channels, filter = weight.shape[0], weight.shape[2:]
        bias = np.zeros(out_channels, np.float32) if bias is None else bias
        bias = as_array("bias", bias, np.float32)
        if bias.shape != (out_channels,):
            raise ValueError(f"bias must have the shape ({out_channels},), not {bias.shape}")
        self._parameters = (self._keep(weight), self._keep(bias))
        strides = read_sizes("stride", stride, 2, 1)
        dilations = read_sizes("dilation", dilation, 2, 1)
        self._request = Request(
            input_shape=(),
            nhwc=one_of("layout", layout, {"nchw": False, "nhwc": True}),
            out_channels=out_channels,
            filter=filter,
            stride=strides,
            padding=read_padding(padding, filter, strides, dilations),
            dilation=dilations,
            groups=whole_number("groups", groups, 1),
        )

    def __call__(self, x: ArrayLike) -> NDArray[np.float32]:
        """Convolves a batch of images, or one image without the batch's axis, into a new array."""
        if outputs := _native.run(self._plans, (x,)):
            return outputs[0]
        x = as_array("the input", x, np.float32)
        if x.ndim == 3:
            return self._run_converted((x[np.newaxis],))[0].squeeze(0)
        if x.ndim == 4 and len(x) == 0:  # the library plans only for one image or more
            ((shape, _),) = self._plan_for((np.empty((1, *x.shape[1:]), np.float32),)).outputs
            return np.empty((0, *shape[1:]), np.float32)
        return self._run_converted((x,))[0]

    @property
    def kernel(self) -> str | None:
        """The name of the kernel that ran last. None before the first call."""
        return _native.conv_kernel(self._plans[0]) if self._plans else None

    @staticmethod
    def _keep(parameter: Array) -> Array:
        """Packing waits for the first input, and the caller may change its array before that."""
        return parameter.copy()

    def _request_for(self, x: Array) -> Request:
        request = self._request
        channels = self._parameters[0].shape[1] * request.groups
        if x.ndim != 4 or x.shape[3 if request.nhwc else 1] != channels:
            wanted = f"(N, H, W, {channels})" if request.nhwc else f"(N, {channels}, H, W)"
            raise ValueError(f"the input must have the shape {wanted}, not {x.shape}")
        return request._replace(input_shape=x.shape)

    def _create(self, arrays: tuple[Array, ...]) -> _native.Plan:
        request = self._request_for(*arrays)
        return _native.create_conv(request, self._parameters, self._settings, self._forced)

    def _reshape(self, plan: _native.Plan, arrays: tuple[Array, ...]) -> _native.Plan:
        return _native.reshape_conv(plan, self._request_for(*arrays))


class ConvForOneCall(Conv):
    @staticmethod
    def _keep(parameter: Array) -> Array:
        return parameter


def conv2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    layout: Layout = "nchw",
    threads: Threads = None,
    kernel: str | None = None,
    isa: str | None = None,
    accuracy: Accuracy = None,
    tuning: Tuning = None,
) -> NDArray[np.float32]:
    """As torch.nn.functional.conv2d, in float32. Conv describes the arguments.

    Each call chooses a kernel and packs the weights. To do that once, use Conv.
    """
    conv = ConvForOneCall(
        weight,
        bias,
        stride,
        padding,
        dilation,
        groups,
        layout=layout,
        threads=threads,
        kernel=kernel,
        isa=isa,
        accuracy=accuracy,
        tuning=tuning,
    )
    return conv(input)
