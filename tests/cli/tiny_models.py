"""Models small enough that a test can work out their answers by hand."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

node = helper.make_node

COLORS = ["red", "green", "blue"]


def floats(values):
    return np.asarray(values, np.float32)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def save(path, nodes, inputs, outputs, constants=None, metadata=None, valid=True, opset=17):
    def declare(shapes):
        return [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()
        ]

    tensors = [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()]
    graph = helper.make_graph(nodes, path.stem, declare(inputs), declare(outputs), tensors)
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", opset)],
        ir_version=8 if opset <= 18 else 10,
        producer_name="tests",
    )
    helper.set_model_props(model, metadata or {})
    if valid:
        onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)
    return path


def move_weights_out(path, name):
    onnx.save(onnx.load(path), path, save_as_external_data=True, location=name, size_threshold=0)
    return path.parent / name


def from_mean_color(output):
    return [
        node("GlobalAveragePool", ["image"], ["pooled"], name="pool"),
        node("Flatten", ["pooled"], ["color"], name="flatten"),
        node("Gemm", ["color", "weights", "bias"], [output], name="dense"),
    ]


def classifier(path, shape=("batch", 3, 16, 16), gain=4):
    """Three logits: `gain` times the picture's mean red, green and blue."""
    constants = {"weights": gain * np.eye(3, dtype=np.float32), "bias": np.zeros(3, np.float32)}
    return save(path, from_mean_color("logits"), {"image": shape}, {"logits": [shape[0], 3]}, constants)


def detector(path, magnify=1):
    """A YOLOv8 head on a 32x32 input, with Ultralytics' metadata. Scores follow the mean colour.

    Red gives (8, 8, 24, 24) at 0.9, and (10, 8, 26, 24) at 0.6; their IoU is 7/9.
    Green gives (2, 2, 10, 10) at 0.4.
    """
    fields, anchors = 4 + len(COLORS), 21
    bias = np.zeros((fields, anchors), np.float32)
    bias[:4] = [[16], [16], [16], [16]]
    bias[:4, 1] = [18, 16, 16, 16]
    bias[:4, 2] = [6, 6, 8, 8]
    bias *= magnify
    weights = np.zeros((3, fields, anchors), np.float32)
    weights[0, 4, :2] = [0.9, 0.6]
    weights[1, 5, 2] = 0.4
    constants = {
        "weights": weights.reshape(3, -1),
        "bias": bias.ravel(),
        "shape": np.array([-1, fields, anchors]),
    }
    nodes = [*from_mean_color("flat"), node("Reshape", ["flat", "shape"], ["head"])]
    metadata = {"task": "detect", "stride": "32", "imgsz": "[32, 32]", "names": str(dict(enumerate(COLORS)))}
    return save(
        path,
        nodes,
        {"image": ["batch", 3, 32, 32]},
        {"head": ["batch", fields, anchors]},
        constants,
        metadata,
    )


def segmenter(path):
    """One logit a pixel: 2 x (red - blue). So pure red has a probability of 0.88."""
    weights = np.array([2, 0, -2], np.float32).reshape(1, 3, 1, 1)
    nodes = [node("Conv", ["image", "weights"], ["logits"], name="paint")]
    return save(
        path, nodes, {"image": ["batch", 3, 32, 32]}, {"logits": ["batch", 1, 32, 32]}, {"weights": weights}
    )


def arithmetic(path, length=4):
    """Two inputs and two outputs, neither pair in alphabetical order."""
    shape = ["batch", length]
    nodes = [node("Add", ["right", "left"], ["total"]), node("Sub", ["left", "right"], ["difference"])]
    return save(path, nodes, {"right": shape, "left": shape}, {"total": shape, "difference": shape})


def weighted_difference(path, weight=2, names=("a", "b", "y", "subtract")):
    """y = a - weight * b"""
    a, b, y, subtract = names
    nodes = [
        node("Mul", [b, "weight"], ["weighted"], name="weigh"),
        node("Sub", [a, "weighted"], [y], name=subtract),
    ]
    shape = ["batch", 4]
    return save(path, nodes, {a: shape, b: shape}, {y: shape}, {"weight": floats(weight)})


def determinant(path):
    """An operator that no vision model spends its time in, so the cpu back end lacks it."""
    return save(path, [node("Det", ["x"], ["y"])], {"x": [1, 3, 3]}, {"y": [1]})


def not_a_number(path):
    nodes = [
        node("Sigmoid", ["x"], ["unit"]),
        node("Sub", ["unit", "two"], ["negative"]),
        node("Sqrt", ["negative"], ["y"]),
    ]
    return save(path, nodes, {"x": [1, 4]}, {"y": [1, 4]}, {"two": np.array(2, np.float32)})


def frozen_size(path):
    """Declares an open size, but its Reshape holds only for 8x8."""
    nodes = [node("Reshape", ["image", "shape"], ["flat"], name="frozen"), node("Relu", ["flat"], ["y"])]
    return save(
        path, nodes, {"image": [1, 3, "height", "width"]}, {"y": [1, 192]}, {"shape": np.array([1, 192])}
    )
