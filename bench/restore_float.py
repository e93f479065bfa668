"""Turns a quantised ONNX model back into a float one, with the weights that its integers stand for.

    restore_float.py QUANTISED.onnx FLOAT.onnx

It takes the static Q/DQ form, and the dynamic form with ConvInteger, as ONNX Runtime's quantiser writes them.
"""

import sys
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Constants = dict[str, NDArray[Any]]


def dequantized(levels: NDArray[Any], scale: NDArray[Any], zero: NDArray[Any], axis: int) -> NDArray[Any]:
    shape = [-1 if i == axis and scale.size > 1 else 1 for i in range(levels.ndim)]
    return np.asarray((levels.astype(np.float64) - zero.reshape(shape)) * scale.reshape(shape), np.float32)


def restored(node: onnx.NodeProto, constants: Constants, sources: dict[str, str]) -> onnx.NodeProto | None:
    """Returns the node's float form, or None if it only gave a constant, which is added to `constants`."""
    first, output = node.input[0] if node.input else "", node.output[0]
    if node.op_type == "DequantizeLinear" and first in constants:
        axis = next((one.i for one in node.attribute if one.name == "axis"), 1)
        levels, scale, zero = (constants[name] for name in node.input)
        constants[output] = dequantized(levels, scale, zero, axis)
        return None
    if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
        return helper.make_node("Identity", [first], [output])
    if node.op_type == "DynamicQuantizeLinear":
        sources[output] = first
        return None
    if node.op_type == "ConvInteger":
        weights = node.input[1]
        scale = constants[weights.removesuffix("_quantized") + "_scale"]
        constants[f"{output}_weights"] = dequantized(constants[weights], scale, constants[node.input[3]], 0)
        conv = helper.make_node("Conv", [sources[first], f"{output}_weights"], [output], node.name)
        conv.attribute.extend(node.attribute)
        return conv
    if node.name.endswith("_scales_mul"):
        return None
    if node.name.endswith("_output_scale_mul") or output.endswith("_quantized_cast_output"):
        return helper.make_node("Identity", [first], [output])
    return node


def restore(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = model.graph
    constants = {one.name: numpy_helper.to_array(one) for one in graph.initializer}
    sources: dict[str, str] = {}
    nodes = [own for node in list(graph.node) if (own := restored(node, constants, sources)) is not None]
    read = {name for node in nodes for name in node.input}
    weights = [numpy_helper.from_array(array, name) for name, array in constants.items() if name in read]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, weights))
    return model


if __name__ == "__main__":
    onnx.save(restore(onnx.load(sys.argv[1])), sys.argv[2])
