"""ONNX models."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from convoy import _native
from convoy._arrays import Array, ArrayLike, as_array
from convoy._plans import Planner
from convoy._settings import Accuracy, Threads, Tuning, make_settings, whole_number
from convoy._source import PathOrBytes, Source

Inputs: TypeAlias = ArrayLike | Mapping[str, ArrayLike] | Sequence[ArrayLike]


class Tensor(NamedTuple):
    """One of a model's inputs or outputs.

    `type` is a name such as "float32". In `shape`, an open dimension is its name, or None if it has
    none. `shape` is itself None if even the rank is open.
    """

    name: str
    type: str
    shape: tuple[int | str | None, ...] | None


class Quantization(NamedTuple):
    """Integers of this `type`, "uint8" or "int8", stand for (integer - zero_point) * scale."""

    type: str
    scale: float
    zero_point: int


def is_open(tensor: Tensor) -> bool:
    return tensor.shape is None or not all(isinstance(size, int) for size in tensor.shape)


def example_inputs(plan: _native.Plan) -> tuple[Array, ...]:
    """Random floats and zero integers, but the planned values for an input that is fixed."""
    generator = np.random.default_rng(0)

    def example(shape: tuple[int, ...], dtype: np.dtype[Any], fixed: bytes | None) -> Array:
        if fixed is not None:
            return np.frombuffer(fixed, dtype).reshape(shape).copy()
        if dtype.kind == "f":
            return generator.uniform(-1, 1, shape).astype(dtype)
        return np.zeros(shape, dtype)

    return tuple(example(*kind, fixed) for kind, fixed in plan.inputs)


class Model(Planner):
    """An ONNX model, from its path or its bytes. Any number of threads may share one.

    A keyword left at None takes its value from the CONVOY_* variable of the same name.

    threads: a count, or "auto" for every CPU that the process may use. The default is 1.
    kernel: forces a family or a kernel, for all layers or by name: "conv1=direct,winograd".
    isa: a ceiling on the instruction set: "generic", "avx2", "avx512" or "neon".
    accuracy: "fast", the default, or "strict" for exact kernels only.
    tuning: True times the kernels for each layer. A path does so for the layers that this tuning
        file lacks, and remembers the winners there. False picks by rule alone.

    Raises OSError for an unreadable file, ValueError for a damaged one or a bad keyword, and
    UnsupportedError with all that convoy cannot run.
    """

    inputs: list[Tensor]
    outputs: list[Tensor]

    def __init__(
        self,
        source: PathOrBytes,
        *,
        threads: Threads = None,
        kernel: str | None = None,
        isa: str | None = None,
        accuracy: Accuracy = None,
        tuning: Tuning = None,
    ) -> None:
        self._plans = []
        self._guess: _native.Plan | None = None  # for a batch of 1, until the first run
        self._settings = make_settings(
            threads=threads, kernel=kernel, isa=isa, accuracy=accuracy, tuning=tuning
        )
        _native.list_kernels(self._settings)  # a bad setting fails now, not at the first run
        self._source = Source(source)
        inputs, outputs = _native.read_outline(self._source.to_load())
        self.inputs = [Tensor(*tensor) for tensor in inputs]
        self.outputs = [Tensor(*tensor) for tensor in outputs]
        self._plan_ahead()
        if not self._plans:
            self._source.keep_contents()

    def _load(self, arrays: tuple[Array, ...] = ()) -> _native.Plan:
        return _native.load_model(self._source.to_load(), self._settings, arrays)

    def _plan_ahead(self) -> None:
        """Even where the library needs the inputs first, it says what it cannot run."""
        has_open_dimensions = any(map(is_open, self.inputs))
        try:
            plan = self._load()
        except ValueError as error:
            if has_open_dimensions or "must be given" in str(error):
                return
            raise
        if has_open_dimensions:
            self._guess = plan
            return
        self._plans = [plan]
        self.outputs = [
            Tensor(tensor.name, dtype.name, shape)
            for tensor, (shape, dtype) in zip(self.outputs, plan.outputs, strict=True)
        ]

    def run(self, inputs: Inputs) -> list[Array]:
        """Runs the model, and returns a new array for each of its outputs.

        `inputs` is an array, a dict of them by name, or a list in the order of `self.inputs`. Any
        shapes that the model allows will do. The first ones decide the kernels.
        """
        return _native.run(self._plans, inputs) or self._run_converted(self._convert(inputs))

    @property
    def layers(self) -> list[dict[str, Any]]:
        """The steps for the latest shapes: their name, operators, kernel, flops and bytes."""
        return _native.list_layers(self._latest_plan())

    @property
    def input_quantization(self) -> list[Quantization | None]:
        """For each input: what its integers mean, or those that the model rounds its floats to."""
        return self._quantizations()[: len(self.inputs)]

    @property
    def output_quantization(self) -> list[Quantization | None]:
        """For each output: what its integers mean, or those that its floats are made from."""
        return self._quantizations()[len(self.inputs) :]

    def _quantizations(self) -> list[Quantization | None]:
        return [Quantization(*each) if each else None for each in self._latest_plan().quantizations]

    def profile(self, inputs: Inputs = None, *, rounds: int | None = None) -> list[dict[str, Any]]:
        """Times each layer, on `inputs` or else on random ones of the latest shapes.

        Returns the rows of `layers`, with median_us, mean_us, stddev_us, min_us and max_us over the
        rounds, and the operations executed. There are 100 rounds, or fewer for a slow model.
        """
        count = 0 if rounds is None else whole_number("rounds", rounds, 1)
        arrays = example_inputs(self._latest_plan()) if inputs is None else self._convert(inputs)
        return _native.profile_model(self._plan_for(arrays), arrays, count)

    def _latest_plan(self) -> _native.Plan:
        if self._plans:
            return self._plans[0]
        try:
            guess = self._guess = self._guess or self._load()
        except ValueError as error:
            raise ValueError(f"{error}: run the model first") from None
        return guess  # a run on another thread may have dropped self._guess by now

    def _in_order(self, inputs: Inputs) -> Sequence[ArrayLike]:
        names = [tensor.name for tensor in self.inputs]
        if isinstance(inputs, Mapping):
            if set(inputs) != set(names):
                raise ValueError(f"the model's inputs are {names}, not {list(inputs)}")
            return [inputs[name] for name in names]
        listed = isinstance(inputs, list | tuple)
        if len(names) == 1:
            # [x] could also be a batch that holds x, which has one axis less.
            shape = self.inputs[0].shape
            wrapped = listed and len(inputs) == 1 and hasattr(inputs[0], "ndim")
            return (
                inputs if wrapped and (shape is None or inputs[0].ndim == len(shape)) else [inputs]
            )
        if not listed or len(inputs) != len(names):
            raise ValueError(f"the model takes {len(names)} inputs, as a dict or a list: {names}")
        return inputs

    def _convert(self, inputs: Inputs) -> tuple[Array, ...]:
        return tuple(
            as_array(f'the input "{tensor.name}"', value, tensor.type)
            for tensor, value in zip(self.inputs, self._in_order(inputs), strict=True)
        )

    def _create(self, arrays: tuple[Array, ...]) -> _native.Plan:
        guess = self._guess
        plan = _native.find([guess], arrays) if guess else None
        plan = plan or self._load(arrays)
        self._guess = None
        return plan

    def _reshape(self, plan: _native.Plan, arrays: tuple[Array, ...]) -> _native.Plan:
        return _native.reshape_model(plan, arrays)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_guess": None}

    def __repr__(self) -> str:
        return f"<convoy.Model from {self.inputs} to {self.outputs}>"
