"""A build of convoy, called through its shared libraries."""

import ctypes
import re
from ctypes import byref, c_bool, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

from example import aligned_bytes, buffers
from worker import Session

MEASURE_NEVER, MEASURE_ALWAYS = 0, 2


class DispatcherOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("kernel", c_char_p),
        ("isa", c_char_p),
        ("threads", c_size_t),
        ("tuning_file", c_char_p),
        ("measure", c_int),
        ("verbose", c_bool),
        ("strict", c_bool),
        ("log", c_void_p),
        ("log_context", c_void_p),
        ("default_tuning_file", c_char_p),
    )


class ModelOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("dispatcher", c_void_p),
        ("inputs", c_void_p),
        ("input_count", c_size_t),
    )


class Library:
    """A process can load only one build, since all builds' libraries have the same names."""

    def __init__(self, build: Path, tuned: bool) -> None:
        self.api = ctypes.CDLL(str(build / "model/libconvoy_model.so"))
        self.api.convoy_last_error.restype = self.api.convoy_dispatcher_isa.restype = c_char_p
        self.api.convoy_dispatcher_threads.restype = c_size_t
        self.api.convoy_model_scratch_bytes.restype = c_size_t
        options = DispatcherOptions(
            size=ctypes.sizeof(DispatcherOptions),
            tuning_file=b"off",
            measure=MEASURE_ALWAYS if tuned else MEASURE_NEVER,
        )
        self.dispatcher = c_void_p()
        self.check(self.api.convoy_dispatcher_create(byref(options), byref(self.dispatcher)))

    def check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self.api.convoy_last_error().decode(errors="replace"))


def open_convoy(folder: Path, build: Path, tuned: bool) -> Session:
    library = Library(build, tuned)
    api = library.api
    options = ModelOptions(size=ctypes.sizeof(ModelOptions), dispatcher=library.dispatcher)
    model = c_void_p()
    library.check(api.convoy_model_load(bytes(folder / "model.onnx"), byref(options), byref(model)))
    picture, output = buffers(folder)
    scratch = aligned_bytes(api.convoy_model_scratch_bytes(model))
    inputs, outputs = (byref(c_void_p(array.ctypes.data)) for array in (picture, output))
    arguments = (model, inputs, outputs, c_void_p(scratch.ctypes.data))
    return Session(
        lambda: library.check(api.convoy_model_run(*arguments)),
        lambda: output,
        keep=(picture, scratch),
    )


def cmake_setting(build: Path, pattern: str, name: str) -> str:
    for file in build.glob(pattern):
        if found := re.search(rf'\b{name}(?::\w+=| ")([^"\n]*)', file.read_text()):
            return found[1]
    return "unknown"


def describe_build(build: Path) -> dict[str, str | int]:
    """With the instruction set and threads that the CONVOY_* variables give it."""
    library = Library(build, tuned=False)
    compiler = (
        cmake_setting(build, "CMakeFiles/*/CMakeCCompiler.cmake", f"CMAKE_C_COMPILER_{part}")
        for part in ("ID", "VERSION")
    )
    return {
        "compiler": " ".join(compiler),
        "convoy": cmake_setting(build, "CMakeCache.txt", "CMAKE_PROJECT_VERSION"),
        "isa": library.api.convoy_dispatcher_isa(library.dispatcher).decode(),
        "threads": library.api.convoy_dispatcher_threads(library.dispatcher),
    }
