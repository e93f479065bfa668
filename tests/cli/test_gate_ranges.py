"""Branches of unlike ranges that share one 8-bit scale."""

import numpy as np
import pytest
from tiny_models import floats, node, noise

SAMPLES = {"a": noise(4, 16), "b": noise(4, 16, seed=1)}


def rounded(source, target, scale):
    return [
        node("QuantizeLinear", [source, scale, "zero"], [f"{source}_levels"]),
        node("DequantizeLinear", [f"{source}_levels", scale, "zero"], [target]),
    ]


def merging(save, operator, span, own_scale=True):
    """'large' runs from 0 to `span`, and 'small' from 0 to 1."""
    nodes = [
        node("Mul", ["a", "span"], ["large"]),
        node("Mul", ["b", "b"], ["small"]),
        *rounded("large", "left", "coarse"),
        *rounded("small", "right", "fine" if own_scale else "coarse"),
        node(
            operator,
            ["left", "right"],
            ["merged"],
            name="merge",
            **({"axis": 1} if operator == "Concat" else {}),
        ),
        *rounded("merged", "y", "shared"),
    ]
    numbers = {"span": span, "coarse": span / 255, "fine": 1 / 255, "shared": (span + 1) / 255}
    constants = {name: floats(value) for name, value in numbers.items()} | {"zero": np.array(0, np.uint8)}
    return save(nodes, {"a": [1, 16], "b": [1, 16]}, {"y": [1, None]}, constants)


@pytest.mark.parametrize("own_scale", [True, False], ids=["own scale", "shared scale"])
@pytest.mark.parametrize("operator", ["Concat", "Add"])
def test_a_small_branch_beside_a_large_one(gate, save, operator, own_scale):
    options = {"backend": "auto", "samples": SAMPLES}
    model = merging(save, operator, 640, own_scale)
    gate.refuses(model, check="ranges", naming=["'merge'", "'small'", "1 level"], **options)
    gate.passes(merging(save, operator, 2, own_scale), check="ranges", **options)


@pytest.mark.parametrize("operator", ["Concat", "Add"])
def test_a_branch_with_few_levels_warns(gate, save, operator):
    gate.warns(
        merging(save, operator, 50),
        backend="auto",
        samples=SAMPLES,
        check="ranges",
        naming=["'small'", "6 levels"],
    )


def test_a_float_graph_has_no_ranges_to_check(gate, model):
    gate.skips(model, check="ranges", naming=["not quantised"])
