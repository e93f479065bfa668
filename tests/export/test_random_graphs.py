"""Random small graphs: each passes the gate, and gives PyTorch's answer.

ASSAY_RANDOM_GRAPHS sets their number; `make random-graphs` tries thousands.
"""

import os
import random

import assay
import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper
from torch.nn import functional

GRAPHS = int(os.environ.get("ASSAY_RANDOM_GRAPHS", "600"))
GRAPHS_IN_A_TEST = 20


class Graph:
    """Grows an ONNX graph one layer at a time, and keeps what PyTorch makes of the same layers."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        torch.manual_seed(seed)
        self.opset = self.random.choice([13, 17, 19, 22])
        shape = [1, self.random.choice([1, 2, 3, 5, 8, 17, 32]), self.size(5, 19), self.size(5, 19)]
        self.input = self.value = torch.randn(shape)
        self.name = "x"
        self.nodes = []
        self.constants = []
        for _ in range(self.size(1, 4)):
            self.random.choice(
                [
                    self.conv,
                    self.transposed_conv,
                    self.pool,
                    self.pool,
                    self.resize,
                    self.pad,
                    self.broadcast,
                    self.activation,
                    self.mean,
                ]
            )()

    def size(self, least, most):
        return self.random.randint(least, most)

    def pair(self, least, most):
        return [self.size(least, most), self.size(least, most)]

    def add(self, op, value, *operands, **attributes):
        names = []
        for operand in operands:
            names.append("" if operand is None else f"constant{len(self.constants)}")
            if operand is not None:
                self.constants.append(numpy_helper.from_array(np.asarray(operand), names[-1]))
        output = f"layer{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, [self.name, *names], [output], **attributes))
        self.name, self.value = output, value

    def kernel(self, dilations=(1, 1)):
        sizes = zip(self.value.shape[2:], dilations, strict=True)
        return [self.size(1, min(4, (length - 1) // step + 1)) for length, step in sizes]

    def conv(self):
        channels = self.value.shape[1]
        groups = self.random.choice([n for n in range(1, channels + 1) if channels % n == 0])
        dilations, strides = self.pair(1, 2), self.pair(1, 4)
        kernel = self.kernel(dilations)
        weights = torch.randn(groups * self.size(1, 5 if groups < 8 else 1), channels // groups, *kernel)
        bias = torch.randn(len(weights))
        pads = [self.size(0, size // 2) for size in kernel * 2]
        padding = {"pads": pads}
        if self.size(0, 2) == 0:
            padding = {"auto_pad": self.random.choice(["SAME_UPPER", "SAME_LOWER"])}
            for axis, length in enumerate(self.value.shape[2:]):
                reach = (
                    (length - 1) // strides[axis] * strides[axis] + (kernel[axis] - 1) * dilations[axis] + 1
                )
                total = max(reach - length, 0)
                pads[axis] = (total + (padding["auto_pad"] == "SAME_LOWER")) // 2
                pads[axis + 2] = total - pads[axis]
        padded = functional.pad(self.value, [pads[1], pads[3], pads[0], pads[2]])
        value = functional.conv2d(padded, weights, bias, strides, 0, dilations, groups)
        self.add("Conv", value, weights, bias, strides=strides, dilations=dilations, group=groups, **padding)

    def transposed_conv(self):
        strides = self.pair(1, 2)
        weights = torch.randn(self.value.shape[1], self.size(1, 9), *self.pair(2, 4))
        pads = [self.size(0, (size - 1) // 2) for size in weights.shape[2:]]
        more = [self.size(0, stride - 1) for stride in strides]
        value = functional.conv_transpose2d(self.value, weights, None, strides, pads, more)
        self.add("ConvTranspose", value, weights, strides=strides, pads=pads * 2, output_padding=more)

    def pool(self):
        kernel, strides, rounds_up = self.kernel(), self.pair(1, 3), self.size(0, 1)
        pads = [self.size(0, size // 2) for size in kernel]
        attributes = {"kernel_shape": kernel, "strides": strides, "pads": pads * 2, "ceil_mode": rounds_up}
        if self.size(0, 2) == 0:
            value = functional.max_pool2d(self.value, kernel, strides, pads, ceil_mode=bool(rounds_up))
            self.add("MaxPool", value, **attributes)
            return
        counts = self.size(0, 1)
        value = functional.avg_pool2d(self.value, kernel, strides, pads, bool(rounds_up), bool(counts))
        self.add("AveragePool", value, count_include_pad=counts, **attributes)

    def resize(self):
        """In the forms that PyTorch exports."""
        mode, coordinates = self.random.choice(
            [("nearest", "asymmetric"), ("bilinear", "half_pixel"), ("bilinear", "align_corners")]
        )
        options = {
            "mode": mode,
            "align_corners": None if mode == "nearest" else coordinates == "align_corners",
        }
        attributes = {
            "mode": mode.removeprefix("bi"),
            "coordinate_transformation_mode": coordinates,
            "nearest_mode": "floor",
        }
        if coordinates == "align_corners" or (mode == "bilinear" and self.size(0, 1)):
            value = functional.interpolate(self.value, self.pair(2, 23), **options)
            self.add("Resize", value, None, None, np.array(value.shape), **attributes)
            return
        # PyTorch has shortcuts for sizes that stay or double, which other scales of a short axis would take.
        scale = self.random.choice([0.5, 0.7, 1.5, 2, 3] if min(self.value.shape[2:]) > 2 else [2, 3])
        value = functional.interpolate(self.value, scale_factor=scale, **options)
        self.add("Resize", value, None, np.array([1, 1, scale, scale], np.float32), **attributes)

    def pad(self):
        mode = self.random.choice(["constant", "reflect", "edge"])
        top, left, bottom, right = (
            self.size(0, min(3, length - 1)) for length in [*self.value.shape[2:]] * 2
        )
        value = functional.pad(self.value, [left, right, top, bottom], mode.replace("edge", "replicate"))
        self.add("Pad", value, np.array([0, 0, top, left, 0, 0, bottom, right]), mode=mode)

    def broadcast(self):
        shape = [self.random.choice([1, length]) for length in self.value.shape][self.size(0, 4) :]
        other = torch.rand(shape) + 0.5
        op = self.random.choice(["Add", "Sub", "Mul", "Div"])
        self.add(op, getattr(torch, op.lower())(self.value, other), other)

    def activation(self):
        """One that never flattens its input, since the gate refuses a model that ignores its input."""
        if self.size(0, 1):
            self.add("LeakyRelu", functional.leaky_relu(self.value, 0.2), alpha=0.2)
        else:
            self.add("Abs", self.value.abs())

    def mean(self):
        axes = self.random.choice([[1], [2], [3], [2, 3]])
        value = self.value.mean(axes, keepdim=True)
        if self.opset < 18:
            self.add("ReduceMean", value, axes=axes)
        else:
            self.add("ReduceMean", value, np.array(axes))

    def save(self, path):
        inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.input.shape)]
        outputs = [helper.make_tensor_value_info(self.name, onnx.TensorProto.FLOAT, None)]
        graph = helper.make_graph(self.nodes, "random", inputs, outputs, self.constants)
        onnx.save(
            helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10), path
        )
        return path


@pytest.mark.parametrize("first", range(0, GRAPHS, GRAPHS_IN_A_TEST))
def test_a_random_graph_passes_and_gives_pytorch_s_answer(first, tmp_path):
    for seed in range(first, first + GRAPHS_IN_A_TEST):
        graph = Graph(seed)
        model, path = graph.save(tmp_path / f"{seed}.onnx"), tmp_path / f"{seed}.assay"
        print(model)
        assay.build(model, path, backend="auto" if seed % 2 else "cpu", threads=1)
        engine = assay.Engine(path, threads=1)
        assert list(engine.info.outputs[0].shape) == list(graph.value.shape)
        actual = engine({"x": graph.input.numpy()})[graph.name]
        allowed = 1e-4 * max(graph.value.abs().max().item(), 1)
        np.testing.assert_allclose(actual, graph.value.numpy(), atol=allowed)
