"""Models whose outputs a test writes out, and that hardly depend on the picture."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from tiny_models import floats, node

SIDE = 64
ANCHORS = 8 * 8 + 4 * 4 + 2 * 2


def planted(path, outputs, metadata=None, extra=None):
    """The picture's mean moves the first float value of each output a little.

    `extra` is a second input, as its name and a value. Its mean is multiplied into that move.
    """
    inputs = [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, SIDE, SIDE])]
    nodes = [node("ReduceMean", ["images"], ["mean"], keepdims=0)]
    if extra:
        name, value = extra
        inputs.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        )
        nodes += [
            node("Cast", [name], ["floats"], to=onnx.TensorProto.FLOAT),
            node("ReduceMean", ["floats"], ["other"], keepdims=0),
        ]
    nodes.append(node("Mul", ["mean", "other" if extra else "mean"], ["move"]))
    constants, declared = {}, []
    for name, value in outputs.items():
        kind = helper.np_dtype_to_tensor_dtype(value.dtype)
        gain = np.zeros(value.shape, np.float32)
        gain.flat[0] = 0.01 if value.dtype == np.float32 else 0
        constants |= {f"{name}_gain": gain, f"{name}_value": floats(value)}
        nodes += [
            node("Mul", ["move", f"{name}_gain"], [f"{name}_move"]),
            node("Add", [f"{name}_move", f"{name}_value"], [f"{name}_sum"]),
            node("Cast", [f"{name}_sum"], [name], to=kind),
        ]
        declared.append(helper.make_tensor_value_info(name, kind, value.shape))
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "planted", inputs, declared, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def ultralytics(task, names=("cat", "dog"), **more):
    return {"task": task, "names": str(dict(enumerate(names))), "stride": "32", "imgsz": "[64, 64]"} | more


def rows(found, filler, count):
    """[1, count, fields], with `found` from the second row on."""
    table = np.tile(floats(filler), (count, 1))
    table[1 : 1 + len(found)] = found
    return table[None]


def anchors(found, extras=()):
    """A yolov8 head of two classes. The rows that are not `found` score nothing."""
    return np.ascontiguousarray(rows(found, [40, 40, 30, 30, 0, 0, *extras], ANCHORS).transpose(0, 2, 1))


def halves():
    """Two prototypes of 16x16: positive on the left half, and on the top half."""
    left = np.tile(floats([1] * 8 + [-1] * 8), (16, 1))
    return np.stack([left, left.T])[None]
