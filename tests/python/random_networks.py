"""Small seeded float networks, with the blocks that quantised image models are made of."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Builder:
    """Each block takes the name of an NCHW image, and returns that of its result."""

    def __init__(self, random):
        self.random = random
        self.nodes, self.weights = [], []
        self.channels = self.pick(1, 3, 4, 8, 19)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def constant(self, values, dtype=np.float32):
        name = f"constant{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def noise(self, *shape, size=1.0):
        """Off centre, so that zero points are too."""
        return self.constant(
            size * (self.random.normal(size=shape) + self.random.uniform(-1, 1) / 4)
        )

    def node(self, op, *inputs, outputs=1, **attributes):
        name = f"{op}{len(self.nodes)}"
        results = [f"{name}.{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, results, name, **attributes))
        return results[0] if outputs == 1 else results

    def conv(self, x, channels, stride=1):
        """At stride 1 the image keeps its size."""
        taps, dilation = self.pick(1, 1, 3, 3, 3, 5), self.pick(1, 1, 1, 2)
        common = int(np.gcd(self.channels, channels))
        groups = self.pick(1, 1, common, common if common % 2 else 2)
        shape = (channels, self.channels // groups, taps, taps)
        operands = [self.noise(*shape, size=np.prod(shape[1:]) ** -0.5)]
        operands += self.pick([], [self.noise(channels)], [self.noise(channels, size=0.1)])
        self.channels = channels
        pads = [dilation * (taps // 2)] * 4
        steps = {"strides": [stride] * 2, "dilations": [dilation] * 2}
        return self.node("Conv", x, *operands, group=groups, pads=pads, **steps)

    def activate(self, x):
        kind = self.pick("", "Relu", "Relu", "Clip", "Swish", "PRelu", "LeakyRelu", "other")
        if kind == "Clip":
            return self.node("Clip", x, self.constant(self.pick(0, -1)), self.constant(2))
        if kind == "Swish":
            return self.node("Mul", x, self.node("Sigmoid", x))
        if kind == "PRelu":
            return self.node("PRelu", x, self.noise(self.channels, 1, 1, size=0.2))
        if kind == "other":
            kind = self.pick("Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "Elu", "Abs")
        return self.node(kind, x) if kind else x

    def layer(self, x):
        channels = self.pick(self.channels, 2 * min(self.channels, 20), 5, 16, 33)
        return self.activate(self.conv(x, channels, self.pick(1, 1, 2)))

    def residual(self, x):
        channels = self.channels
        y = self.pick(self.activate, lambda y: y)(self.conv(x, channels))
        return self.activate(self.node(self.pick("Add", "Add", "Sub"), *self.pick((x, y), (y, x))))

    def concat(self, x):
        channels, parts, total = self.channels, self.pick([], [x]), 0
        for _ in range(2):
            self.channels = channels
            parts.append(self.activate(self.conv(x, self.pick(3, 8, 16))))
            total += self.channels
        self.channels = total + channels * (len(parts) - 2)
        return self.node("Concat", *parts, axis=1)

    def split(self, x):
        if self.channels < 2:
            return x
        total, first = self.channels, self.channels // 2
        sizes = self.constant([first, total - first], np.int64)
        kept, changed = self.node("Split", x, sizes, outputs=2, axis=1)
        self.channels = total - first
        changed = self.residual(changed)
        self.channels = total
        return self.node("Concat", kept, changed, axis=1)

    def pool(self, x):
        taps, stride, pad = self.pick((2, 2, 0), (3, 2, 1), (3, 1, 1), (5, 1, 2))
        window = {"kernel_shape": [taps] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
        if self.pick(True, False):
            return self.node("MaxPool", x, **window)
        return self.node("AveragePool", x, count_include_pad=self.pick(0, 1), **window)

    def gate(self, x):
        mean = self.node("GlobalAveragePool", x)
        return self.node("Mul", x, self.node("Sigmoid", self.conv(mean, self.channels)))

    def per_channel(self, x):
        shape = self.pick((), (self.channels, 1, 1))
        return self.node(self.pick("Add", "Mul", "Sub"), x, self.noise(*shape))

    def pad(self, x):
        pads = self.constant([0, 0, 1, 0, 0, 0, 1, 2], np.int64)
        return self.layer(self.node("Pad", x, pads, mode=self.pick("constant", "edge")))

    def enlarge(self, x):
        mode = self.pick("nearest", "nearest", "linear", "transposed")
        if mode != "transposed":
            return self.node("Resize", x, "", self.constant([1, 1, 2, 2]), mode=mode)
        weights = self.noise(self.channels, 4, 2, 2, size=self.channels**-0.5)
        self.channels = 4
        return self.node("ConvTranspose", x, weights, strides=[2, 2])

    def normalize(self, x):
        scale, bias, mean = (self.noise(self.channels, size=0.5) for _ in range(3))
        if self.pick(True, False, False):
            return self.node("InstanceNormalization", x, scale, bias)
        variance = self.constant(self.random.uniform(0.5, 2, self.channels))
        return self.activate(self.node("BatchNormalization", x, scale, bias, mean, variance))

    def rearrange(self, x):
        if self.channels % 4 == 0 and self.pick(True, False):
            self.channels //= 4
            return self.node("DepthToSpace", x, blocksize=2, mode=self.pick("DCR", "CRD"))
        if self.pick(True, False):
            order = self.random.permutation(self.channels)
            return self.node("Gather", x, self.constant(order, np.int64), axis=1)
        start, end, axis, step = (self.constant([n], np.int64) for n in (-1, -999, 3, -1))
        return self.node(
            "Slice", self.node("Transpose", x, perm=[0, 1, 3, 2]), start, end, axis, step
        )

    def attend(self, x):
        """Along each row."""
        x = self.node("Transpose", x, perm=[0, 2, 3, 1])
        y = self.node("LayerNormalization", x, self.noise(self.channels), self.noise(self.channels))
        keys = self.node("MatMul", y, self.noise(self.channels, self.channels, size=0.3))
        scores = self.node("MatMul", y, self.node("Transpose", keys, perm=[0, 1, 3, 2]))
        scores = self.node("Softmax", self.node("Div", scores, self.constant(self.channels)))
        x = self.node("Add", x, self.node("MatMul", scores, y))
        return self.node("Transpose", x, perm=[0, 3, 1, 2])

    def choose(self, x):
        mask = self.constant(self.random.random((self.channels, 1, 1)) < 0.5, bool)
        return self.node("Where", mask, x, self.conv(x, self.channels))

    def head(self, x):
        """Returns the result, and its rank."""
        kind, classes = self.pick("image", "image", "Gemm", "MatMul", "tokens"), self.pick(3, 40)
        if kind == "image":
            return x, 4
        if kind == "tokens":
            x = self.node("Transpose", x, perm=[0, 2, 3, 1])
        elif self.pick(True, False):
            x = self.node("Flatten", self.node("GlobalAveragePool", x))
        else:
            x = self.node("ReduceMean", x, axes=[2, 3], keepdims=0)
        size, bias = self.channels**-0.5, self.noise(classes, size=0.1)
        if kind == "Gemm":
            turned = self.pick(0, 1)
            weights = self.noise(*(self.channels, classes)[:: 1 - 2 * turned], size=size)
            x = self.node("Gemm", x, weights, bias, transB=turned)
        else:
            x = self.node("MatMul", x, self.noise(self.channels, classes, size=size))
            x = self.node("Add", x, bias)
        x = self.pick(x, x, None) or self.node("Softmax", x, axis=-1)
        return x, 4 if kind == "tokens" else 2


def random_network(random):
    """Returns a model, and one or two shapes that its input `x` can have."""
    net = Builder(random)
    shapes = [
        (net.pick(1, 1, 2), net.channels, *map(int, random.integers(17, 30, 2))) for _ in "ab"
    ]
    is_open = net.pick(True, False, False)
    declared = ("N", net.channels, "H", "W") if is_open else shapes[0]
    blocks = (net.layer, net.layer, net.residual, net.concat, net.split, net.pool, net.pool)
    blocks += (net.gate, net.per_channel, net.pad, net.enlarge)
    blocks += (net.normalize, net.rearrange, net.attend, net.choose)
    x = net.layer("x")
    for _ in range(random.integers(4)):
        x = net.pick(*blocks)(x)
    y, rank = net.head(x)
    ports = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, declared)]
    ports += [helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, [None] * rank)]
    used = {name for node in net.nodes for name in node.input}
    weights = [tensor for tensor in net.weights if tensor.name in used]
    graph = helper.make_graph(net.nodes, "random", ports[:1], ports[1:], weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return model, shapes[: 1 + is_open]
