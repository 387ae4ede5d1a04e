"""The library plans for one set of shapes at a time. This keeps the plans that were used last."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from convoy import _native
from convoy._arrays import Array

KEPT_PLANS = 16


class Planner(ABC):
    """Threads need no lock here: at worst, two of them plan for the same shapes."""

    _plans: list[_native.Plan]  # _native.run and _native.find move the one they use to the front

    @abstractmethod
    def _create(self, arrays: tuple[Array, ...]) -> _native.Plan:
        """Chooses kernels, and packs the weights."""

    @abstractmethod
    def _reshape(self, plan: _native.Plan, arrays: tuple[Array, ...]) -> _native.Plan:
        """Keeps the plan's kernels, and shares its weights."""

    def _make_plan(self, arrays: tuple[Array, ...]) -> _native.Plan:
        if self._plans:
            with suppress(_native.UnsupportedError):  # other kernels may take these shapes
                return self._reshape(self._plans[0], arrays)
        return self._create(arrays)

    def _plan_for(self, arrays: tuple[Array, ...]) -> _native.Plan:
        plan = _native.find(self._plans, arrays)
        if plan is None:
            plan = self._make_plan(arrays)
            self._plans.insert(0, plan)
            del self._plans[KEPT_PLANS:]
        return plan

    def _run_converted(self, arrays: tuple[Array, ...]) -> list[Array]:
        outputs = _native.run(self._plans, arrays) or _native.run([self._plan_for(arrays)], arrays)
        if outputs is None:
            raise RuntimeError("the inputs or the model changed while they were being planned for")
        return outputs

    def __getstate__(self) -> dict[str, Any]:
        """A copy plans again, on whichever CPU it finds itself."""
        return {**vars(self), "_plans": []}
