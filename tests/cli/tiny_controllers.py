"""Policies without pictures, whose actions show what they were given."""

import numpy as np
from tiny_models import floats, node, noise, save


def echo(path, shape, metadata=None):
    """The action is the input, flat."""
    nodes = [node("Reshape", ["obs", "flat"], ["row"]), node("Mul", ["row", "one"], ["action"])]
    size = [int(np.prod(shape))] if len(shape) == 1 else [1, int(np.prod(shape))]
    constants = {"flat": np.array(size), "one": floats(1)}
    return save(path, nodes, {"obs": shape}, {"action": size}, constants, metadata)


def linear(path, weights, metadata=None):
    shapes = {"obs": [1, len(weights)]}, {"actions": [1, weights.shape[1]]}
    nodes = [node("MatMul", ["obs", "weights"], ["actions"])]
    return save(path, nodes, *shapes, {"weights": floats(weights)}, metadata)


def counter(path, names=("h_in", "h_out")):
    """Its state is the sum of its observations, and its action twice that."""
    nodes = [node("Add", ["obs", names[0]], [names[1]]), node("Mul", [names[1], "two"], ["action"])]
    inputs, outputs = {"obs": [1, 2], names[0]: [1, 2]}, {"action": [1, 2], names[1]: [1, 2]}
    return save(path, nodes, inputs, outputs, {"two": floats(2)})


def chunks(path, rows=6):
    """Row r of its chunk is 100 times the observation, plus r."""
    nodes = [node("Mul", ["obs", "hundred"], ["base"]), node("Add", ["base", "rows"], ["action"])]
    constants = {"hundred": floats(100), "rows": floats(np.arange(rows)).reshape(1, rows, 1)}
    return save(path, nodes, {"obs": [1, 2]}, {"action": [1, rows, 2]}, constants)


def lstm(path, is_frozen=False, steps=1, batch=1, y="y", has_head=False):
    weights = {"w": noise(1, 16, 3) - 0.5, "r": noise(1, 16, 4, seed=1) - 0.5}
    states = dict.fromkeys(["h_in", "c_in"], (1, batch, 4))
    if is_frozen:
        weights |= {name: np.zeros(shape, np.float32) for name, shape in states.items()}
    nodes = [
        node("Reshape", ["obs", "sequence"], ["x"]),
        node("LSTM", ["x", "w", "r", "", "", *states], [y, "h_out", "c_out"], name="memory", hidden_size=4),
        node("Reshape", ["h_out", "flat"], ["features" if has_head else "action"]),
    ]
    if has_head:
        nodes.append(node("MatMul", ["features", "head"], ["action"]))
        weights["head"] = noise(4, 4, seed=2) - 0.5
    weights = weights | {"sequence": np.array([steps, -1, 3]), "flat": np.array([-1, 4])}
    inputs = {"obs": [batch, 3 * steps]} | ({} if is_frozen else states)
    outputs = {"action": [batch, 4]} | ({} if is_frozen else dict.fromkeys(["h_out", "c_out"], (1, batch, 4)))
    return save(path, nodes, inputs, outputs, weights)
