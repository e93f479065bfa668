"""Lets PyTorch's tracer see the operators inside a TorchScript module.

The tracer records a call to TorchScript as one node, whose buffers then become constants. Under the plain
interpreter it records each operator, and so follows tensors that were put in the buffers' place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch

from .errors import Refusal

_TO_NUMBER = {"aten::Bool", "aten::is_nonzero", "aten::item", "aten::Float", "aten::equal", "aten::allclose"}


def _nodes(block: Any) -> Iterator[Any]:
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from _nodes(inner)


def _is_whole_slice(node: Any) -> bool:
    if node.kind() != "aten::slice" or node.inputsSize() != 5:
        return False
    bounds = list(node.inputs())[2:]
    if any(value.node().kind() != "prim::Constant" for value in bounds):
        return False
    start, end, step = (value.toIValue() for value in bounds)
    return start in (None, 0) and end in (None, 2**63 - 1) and step == 1


def traceable(module: Any) -> Callable[..., Any]:
    """Returns a function that computes the module's forward()."""
    graph = module.inlined_graph.copy()
    for node in _nodes(graph):
        if node.kind() in _TO_NUMBER and node.inputsAt(0).type().kind() == "TensorType":
            raise Refusal(
                f"the model keeps state and branches on its data ({node.kind()}), which the export of its "
                "state cannot follow. Use torch.where."
            )
        # Otherwise `state[:] = value` becomes a ScatterND.
        if _is_whole_slice(node):
            node.output().replaceAllUsesWith(node.inputsAt(0))
    parameters = module.forward.schema.arguments[1:]

    def run(*inputs: Any, **named: Any) -> Any:
        rest = [named.get(one.name, one.default_value) for one in parameters[len(inputs) :]]
        return torch._C._jit_interpret_graph(graph, (module._c, *inputs, *rest))

    return run
