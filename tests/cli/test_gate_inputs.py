"""Inputs and frames that a model has lost or ignores."""

import numpy as np
import pytest
from tiny_models import floats, node, noise, weighted_difference

PAIR = {"a": [1, 4], "b": [1, 4]}, {"y": [1, 4]}

# Each shape, and that of a weight for each of its elements along the stacking axis.
STACKS = {
    "fifth axis": ([1, 3, 3, 16, 16], [3, 1, 1, 1]),
    "channels": ([1, 9, 16, 16], [9, 1, 1]),
    "channels last": ([1, 16, 16, 9], [9]),
}


def weighted_frames(save, stack, weights):
    shape, spread = STACKS[stack]
    constants = {"weights": floats(weights).repeat(spread[0] // 3).reshape(spread)}
    return save([node("Mul", ["images", "weights"], ["y"])], {"images": shape}, {"y": shape}, constants)


def test_an_unused_input(gate, save):
    checks = gate.refuses(save([node("Tanh", ["a"], ["y"])], *PAIR), check="connectivity", naming=["'b'"])
    assert "'a'" not in checks["connectivity"]["message"]
    gate.passes(save([node("Add", ["a", "b"], ["y"])], *PAIR), check="connectivity")


def test_an_input_that_is_used_only_for_its_shape(gate, save):
    nodes = [node("Shape", ["b"], ["shape"]), node("Reshape", ["a", "shape"], ["y"])]
    gate.refuses(save(nodes, *PAIR), check="connectivity", naming=["'b'", "shape"])


def test_an_input_that_is_multiplied_by_zero(gate, model):
    checks = gate.refuses(weighted_difference(model, 0), check="sensitivity", naming=["ignores 'b'"])
    assert "'a'" not in checks["sensitivity"]["message"]
    gate.passes(weighted_difference(model, 0.01), check="sensitivity")


def test_an_input_behind_a_dead_relu(gate, save):
    nodes = [
        node("Sub", ["b", "bias"], ["shifted"]),
        node("Relu", ["shifted"], ["gated"]),
        node("Add", ["a", "gated"], ["y"]),
    ]
    gate.refuses(save(nodes, *PAIR, {"bias": floats(100)}), check="sensitivity", naming=["ignores 'b'"])
    gate.passes(save(nodes, *PAIR, {"bias": floats(0)}), check="sensitivity")


@pytest.mark.parametrize("stack", STACKS)
def test_each_frame_of_a_stack_must_count(gate, save, stack):
    for frame in range(3):
        model = weighted_frames(save, stack, np.arange(3) != frame)
        checks = gate.refuses(model, check="sensitivity", naming=[f"frame {frame} of 'images'"])
        assert checks["sensitivity"]["message"].count("ignores") == 1
    gate.passes(weighted_frames(save, stack, [0.1, 0.5, 1]), check="sensitivity")


def test_a_frame_is_waived_by_its_index_or_its_input(gate, save):
    model = weighted_frames(save, "fifth axis", [1, 1, 0])
    gate.refuses(model, "--allow", "sensitivity:images[1]", check="sensitivity", naming=["frame 2"])
    for name in ("images[2]", "images"):
        gate.warns(model, "--allow", f"sensitivity:{name}", check="sensitivity", naming=["waived", "frame 2"])


def test_a_faint_response_warns_on_generated_data_and_fails_on_real(gate, model):
    weighted_difference(model, 1e-5)
    gate.warns(model, check="sensitivity", naming=["'b'", "real samples"])
    samples = {"a": noise(4, 4), "b": noise(4, 4, seed=1)}
    gate.refuses(model, samples=samples, check="sensitivity", naming=["all but ignores 'b'"])


@pytest.mark.parametrize("last", ["Sigmoid", "Softmax"])
def test_a_saturated_last_operator_is_healthy(gate, save, last):
    nodes = [
        node("Add", ["a", "b"], ["sum"]),
        node("Add", ["sum", "bias"], ["logits"]),
        node(last, ["logits"], ["y"]),
    ]
    model = save(nodes, *PAIR, {"bias": floats([40, -40, -40, -40])})
    gate.passes(model, samples={"a": noise(4, 4), "b": noise(4, 4, seed=1)}, check="sensitivity")


def test_an_input_that_is_the_same_in_every_sample_is_healthy(gate, model):
    gate.passes(
        weighted_difference(model),
        samples={"a": noise(4, 4), "b": np.zeros((4, 4), np.float32)},
        check="sensitivity",
    )


def test_a_policy_must_hear_an_input_in_its_action(gate, save):
    def model(*nodes):
        nodes = [*nodes, node("Concat", ["a", "b"], ["value"], axis=1)]
        return save(nodes, PAIR[0], {"action": [1, 4], "value": [1, 8]}, {"zero": floats(0)})

    recipe = 'task = "policy"\n[outputs.action]'
    unread = model(node("Tanh", ["a"], ["action"]))
    gate.refuses(unread, recipe=recipe, check="connectivity", naming=["'b'", "'action'"])
    gate.passes(unread, check="connectivity")
    muted = model(node("Mul", ["b", "zero"], ["muted"]), node("Add", ["a", "muted"], ["action"]))
    gate.refuses(muted, recipe=recipe, check="sensitivity", naming=["ignores 'b'"])
    gate.passes(model(node("Sub", ["a", "b"], ["action"])), recipe=recipe, check="sensitivity")


def test_an_input_that_gates_a_state_of_zeros_is_healthy(gate, save):
    nodes = [node("Mul", ["state", "keep"], ["kept"]), node("Add", ["a", "kept"], ["y"])]
    model = save(nodes, {name: [1, 4] for name in ("a", "state", "keep")}, {"y": [1, 4]})
    samples = {"a": noise(4, 4), "state": np.zeros((4, 4), np.float32), "keep": noise(4, 4, seed=1)}
    gate.passes(model, samples=samples, check="sensitivity")
