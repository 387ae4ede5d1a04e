"""Runs a model on two threads beside other runtimes, and then in worker processes.

Usage: neighbours.py METHOD MODULE...
It imports and uses the modules in that order. METHOD is multiprocessing's: fork or spawn.
"""

import importlib.util
import multiprocessing
import sys
from pathlib import Path

import numpy as np
from support import ANY_SIZE, assert_any_size_runs_right, random

SHAPE = (1, 8, 96, 96)


def use_convoy(convoy):
    model = convoy.Model(ANY_SIZE, threads=2)
    assert_any_size_runs_right(model, *SHAPE)
    return model


def use_torch(torch):
    torch.set_num_threads(2)
    assert torch.ones(1 << 20).exp().sum() > 0


def use_onnxruntime(onnxruntime):
    onnxruntime.InferenceSession(ANY_SIZE).run(None, {"x": random(*SHAPE)})


def use_ctypes(ctypes):
    """Stands for any library that leaves workers in the libgomp that convoy will use."""
    packages = Path(importlib.util.find_spec("convoy").origin).parents[1]
    libgomp = next(packages.glob("convoy_kernels.libs/libgomp*"), "libgomp.so.1")
    nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda data: None)
    ctypes.CDLL(str(libgomp)).GOMP_parallel(nothing, None, 2, 0)


def keeps_denormals():
    return (np.float32(1e-38) / np.float32(16)).view(np.uint32) != 0


def thread_count():
    return len(list(Path("/proc/self/task").iterdir()))


def work(pickled):
    """Returns how many threads the runs started."""
    import convoy

    before = thread_count()
    for model in filter(None, (inherited, pickled)):
        assert_any_size_runs_right(model, *SHAPE)
    use_convoy(convoy)
    assert keeps_denormals()
    return thread_count() - before


inherited = None
if __name__ == "__main__":
    for name in 2 * sys.argv[2:]:
        inherited = globals()[f"use_{name}"](importlib.import_module(name)) or inherited
        assert keeps_denormals()
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        print(pool.apply_async(work, [inherited]).get(timeout=200))
