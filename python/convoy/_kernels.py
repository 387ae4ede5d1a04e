"""The list of kernels, and adding your own."""

import os
from pathlib import Path
from typing import Any

from convoy import _native
from convoy._settings import PathLike, make_settings


def kernels(*, isa: str | None = None) -> list[dict[str, Any]]:
    """Every kernel's name, family, isa and error_bound, and whether it is exact and available.

    Its type is that of the layers that it takes, "float32" or "int8", and its feature is
    what it needs besides its instruction set, such as "avx512_vnni", or None.
    A kernel is available if both this CPU and the ceiling, `isa` or CONVOY_ISA, allow it.
    """
    return _native.list_kernels(make_settings(isa=isa, tuning=False))


def load_plugin(path: PathLike) -> None:
    """Adds a shared object's kernels for the rest of the process, in the family "plugin".

    This runs the object's code. Load it before making the models that should see it.
    """
    _native.load_plugin(os.fsencode(path))


def get_include() -> str:
    """The folder to give a compiler with -I, for a plugin that includes <convoy/kernel.h>."""
    return str(Path(_native.__file__).with_name("include"))


def get_cmake_dir() -> str:
    """The folder to give CMake as convoy_DIR, for a plugin that convoy_add_plugin builds."""
    return str(Path(_native.__file__).with_name("cmake"))
