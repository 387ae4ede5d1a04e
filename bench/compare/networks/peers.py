"""The other runtimes, each set up for its fastest inference in the types that the model names.

Each is imported only where it is opened, in a process of its own.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from example import buffers, check_output
from worker import Session, silence

MNN_WINOGRAD_MEMORY_LEVEL = 3  # the number of that hint


def open_onnxruntime(folder: Path, threads: int) -> Session:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
    picture, output = buffers(folder)
    binding = session.io_binding()
    binding.bind_cpu_input(session.get_inputs()[0].name, picture)
    name = session.get_outputs()[0].name
    binding.bind_output(name, "cpu", 0, np.float32, output.shape, output.ctypes.data)
    return Session(lambda: session.run_with_iobinding(binding), lambda: output, keep=picture)


def open_openvino(folder: Path, threads: int) -> Session:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",  # its default may be bf16
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,  # pinning costs time in every call
        "CPU_DENORMALS_OPTIMIZATION": True,
    }
    model = openvino.Core().compile_model(folder / "model.onnx", "CPU", settings)
    request = model.create_infer_request()
    request.get_input_tensor().data[:] = buffers(folder)[0]
    return Session(
        lambda: request.infer(share_outputs=True), lambda: request.get_output_tensor().data
    )


def mnn_session(folder: Path, threads: int, winograd_level: int) -> Session:
    import MNN

    def plain_tensor(values: np.ndarray) -> MNN.Tensor:
        return MNN.Tensor(
            values.shape, MNN.Halide_Type_Float, values, MNN.Tensor_DimensionType_Caffe
        )

    def run() -> None:
        destination.copyFrom(source)  # a run reuses its input's memory
        interpreter.runSession(session)

    def read_output() -> np.ndarray:
        plain = plain_tensor(output)
        interpreter.getSessionOutput(session).copyToHostTensor(plain)
        return np.array(plain.getNumpyData())

    picture, output = buffers(folder)
    interpreter = MNN.Interpreter(str(folder / "model.mnn"))
    interpreter.setSessionHint(MNN_WINOGRAD_MEMORY_LEVEL, winograd_level)
    session = interpreter.createSession({"backend": "CPU", "numThread": threads})
    source, destination = plain_tensor(picture), interpreter.getSessionInput(session)
    return Session(run, read_output, keep=picture)


def open_mnn(folder: Path, threads: int) -> Session:
    """Its default Winograd tiles miss the tolerance on some networks. Those get the next size."""
    session = mnn_session(folder, threads, winograd_level=3)
    session.run()
    try:
        check_output(folder, session.read_output())
    except ValueError:
        return mnn_session(folder, threads, winograd_level=2)
    return session


def open_ncnn(folder: Path, threads: int) -> Session:
    import ncnn

    def run() -> ncnn.Mat:
        with net.create_extractor() as extractor:
            extractor.input("in0", source)
            return extractor.extract("out0")[1]

    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = False
    net.load_param(str(folder / "model.ncnn.param"))
    net.load_model(str(folder / "model.ncnn.bin"))
    picture = buffers(folder)[0][0]
    source = ncnn.Mat(picture).clone()
    return Session(run, lambda: np.array(run())[None])


def open_xnnpack(folder: Path, threads: int) -> Session:
    from ai_edge_litert.interpreter import Interpreter

    def read_output() -> np.ndarray:
        output = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
        return output.transpose(0, 3, 1, 2) if output.ndim == 4 else output

    silence(sys.stderr)  # its notices would break up the table; its errors are exceptions
    interpreter = Interpreter(str(folder / "model.tflite"), num_threads=threads)
    interpreter.allocate_tensors()  # this hands the graph to XNNPACK
    picture = buffers(folder)[0].transpose(0, 2, 3, 1)
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture)
    return Session(interpreter.invoke, read_output)


@dataclass(frozen=True)
class Peer:
    name: str
    package: str  # on PyPI
    open: Callable[..., Session]  # takes the network's folder, and `threads`

    def describe(self) -> str:
        release = version(self.package)
        same = self.package == self.name.lower().replace(" ", "")
        return f"{self.name} {release}" if same else f"{self.name} of {self.package} {release}"


PEERS = {
    "onnxruntime": Peer("ONNX Runtime", "onnxruntime", open_onnxruntime),
    "openvino": Peer("OpenVINO", "openvino", open_openvino),
    "mnn": Peer("MNN", "mnn", open_mnn),
    "ncnn": Peer("ncnn", "ncnn", open_ncnn),
    "xnnpack": Peer("XNNPACK", "ai-edge-litert", open_xnnpack),
}
