"""Turns an ONNX model of one step of a sampling loop into a model of the whole loop.

Only the nodes that depend on a step's own inputs are repeated. The others run once, and every step reads the
same weights.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import onnx


@dataclass
class Loop:
    steps: int
    carried: str  # The input that takes the last step's output. At first, it takes row 0 of the noise.
    noise: str  # The new input, [batch, rows, ...], which replaces all inputs that are named here.
    noise_shape: tuple[int, ...]
    constants: Mapping[str, NDArray[Any]]  # Inputs with a known value at each step, along the first axis.
    noise_rows: Mapping[str, Sequence[int]]  # Inputs that take a row of the noise at each step.


def _split(
    nodes: Sequence[onnx.NodeProto], varying: set[str]
) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
    """Returns the nodes that run once, and those of each step. Adds the latter's outputs to `varying`."""
    once, repeated = [], []
    for node in nodes:
        if varying.isdisjoint(node.input):
            once.append(node)
        else:
            repeated.append(node)
            varying.update(filter(None, node.output))
    return once, repeated


def _renamed(node: onnx.NodeProto, prefix: str, names: Mapping[str, str]) -> onnx.NodeProto:
    return type(node)(
        name=prefix + node.name,
        op_type=node.op_type,
        domain=node.domain,
        attribute=node.attribute,
        input=[names.get(name, name) for name in node.input],
        output=[names.get(name, name) for name in node.output],
    )


def unroll(path: Path, loop: Loop) -> None:
    """Rewrites the file. Its model has one output, and no subgraphs."""
    import onnx
    from onnx import helper, numpy_helper

    model = onnx.load(str(path))
    graph, output = model.graph, model.graph.output[0].name
    replaced = {loop.carried, *loop.constants, *loop.noise_rows}
    varying = set(replaced)
    nodes, body = _split(graph.node, varying)

    def take_noise(row: int, name: str) -> str:
        graph.initializer.append(numpy_helper.from_array(np.array(row, np.int64), f"{name}.row"))
        nodes.append(helper.make_node("Gather", [loop.noise, f"{name}.row"], [name], name, axis=1))
        return name

    carried = take_noise(0, f"step0/{loop.carried}")
    for step in range(loop.steps):
        prefix = f"step{step}/"
        names = {name: prefix + name for name in varying} | {loop.carried: carried}
        if step == loop.steps - 1:
            names[output] = output
        for name, values in loop.constants.items():
            graph.initializer.append(numpy_helper.from_array(values[step], names[name]))
        for name, rows in loop.noise_rows.items():
            take_noise(rows[step], names[name])
        nodes += [_renamed(node, prefix, names) for node in body]
        carried = names[output]

    inputs = [value for value in graph.input if value.name not in replaced]
    inputs.append(helper.make_tensor_value_info(loop.noise, onnx.TensorProto.FLOAT, loop.noise_shape))
    del graph.node[:], graph.input[:], graph.value_info[:]
    graph.node.extend(nodes)
    graph.input.extend(inputs)
    onnx.save(model, str(path))
