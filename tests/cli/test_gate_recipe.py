"""Recipes that do not fit their model.

A recipe that fits is accepted, but its check is skipped: only a recorded transform can prove it right.
"""

import numpy as np
import pytest
from tiny_models import detector, floats, from_mean_color, node, noise, segmenter, weighted_difference

IMAGE = {"image": [1, 3, 16, 16]}
CLASSIFY = 'task = "classify"\n'


def starting_with(save, operator, constant):
    nodes = [
        node(operator, ["image", "constant"], ["scaled"], name="head"),
        node("ReduceMean", ["scaled"], ["y"], axes=[2, 3], keepdims=0),
    ]
    return save(nodes, IMAGE, {"y": [1, 3]}, {"constant": floats(constant)})


def write_labels(folder, count):
    (folder / "labels.txt").write_text("".join(f"class {index}\n" for index in range(count)))
    return "--labels", folder / "labels.txt"


@pytest.mark.parametrize(("operator", "constant"), [("Div", 255), ("Mul", 1 / 255), ("Sub", 127.5)])
def test_scaled_twice(gate, save, operator, constant):
    model = starting_with(save, operator, constant)
    gate.refuses(model, "--recipe", "imagenet", check="recipe", naming=["'head'", "twice", "divide_by = 1"])
    gate.skips(model, recipe=CLASSIFY + "input.divide_by = 1", check="recipe", naming=["unproven"])


def test_a_graph_that_takes_off_the_mean_itself(gate, save):
    model = starting_with(save, "Sub", [[[0.485]], [[0.456]], [[0.406]]])
    gate.refuses(model, "--recipe", "imagenet", check="recipe", naming=["'head'", "normalised twice"])
    gate.refuses(
        model, recipe=CLASSIFY + "input.divide_by = 1", check="recipe", naming=["'head'", "never scaled"]
    )
    gate.skips(model, recipe=CLASSIFY, check="recipe", naming=["unproven"])


@pytest.mark.parametrize(
    ("numbers", "right", "wrong"), [("mean = 120, std = 58", 1, 255), ("mean = 0.45, std = 0.22", 255, 1)]
)
def test_a_mean_in_the_wrong_unit(gate, model, numbers, right, wrong):
    def recipe(divisor):
        return f"{CLASSIFY}input = {{ {numbers}, divide_by = {divisor} }}"

    gate.refuses(model, recipe=recipe(wrong), check="recipe", naming=["'image'", f"set divide_by = {right}"])
    gate.skips(model, recipe=recipe(right), check="recipe", naming=["unproven"])


def test_samples_in_another_unit_than_the_recipes(gate, model):
    images = noise(3, 3, 16, 16)
    gate.refuses(
        model, recipe=CLASSIFY, samples={"image": 255 * images}, check="recipe", naming=["'image'", "255"]
    )
    gate.skips(model, recipe=CLASSIFY, samples={"image": images}, check="recipe", naming=["unproven"])


def test_probabilities_read_as_logits(gate, save):
    nodes = [*from_mean_color("logits"), node("Softmax", ["logits"], ["y"], name="squash")]
    model = save(nodes, IMAGE, {"y": [1, 3]}, {"weights": noise(3, 3), "bias": noise(3)})
    setting = 'values = "probabilities"'
    gate.refuses(model, recipe=CLASSIFY, check="recipe", naming=["'squash'", setting])
    gate.skips(model, recipe=f"{CLASSIFY}output.{setting}", check="recipe", naming=["unproven"])


def test_logits_read_as_probabilities(gate, model):
    segmenter(model)
    recipe = 'task = "segment"\noutput.values = "{}"'
    gate.refuses(model, recipe=recipe.format("probabilities"), check="recipe", naming=["'logits'"])
    gate.skips(model, recipe=recipe.format("logits"), check="recipe", naming=["unproven"])


@pytest.mark.parametrize("count", [2, 4])
def test_a_wrong_number_of_labels_cannot_be_waived(gate, model, tmp_path, count):
    for waiver in ([], ["--allow", "recipe"]):
        flags = [*write_labels(tmp_path, count), *waiver]
        gate.refuses(model, *flags, recipe=CLASSIFY, check="recipe", naming=[f"{count} labels", "3 classes"])
    gate.skips(model, *write_labels(tmp_path, 3), recipe=CLASSIFY, check="recipe", naming=["unproven"])


def test_a_detectors_head_with_eighty_labels(gate, model, tmp_path):
    gate.refuses(detector(model), *write_labels(tmp_path, 80), check="recipe", naming=["80 labels", "'head'"])
    gate.skips(model, *write_labels(tmp_path, 3), check="recipe", naming=["unproven"])


def test_a_recipe_is_unproven_without_a_recorded_transform(gate, model):
    gate.skips(model, "--recipe", "imagenet", check="recipe", naming=["unproven"])


BEFORE_SCALING = {
    "clamp": [node("Clip", ["image", "black", "white"], ["pixels"])],
    "slices": [
        *(node("Slice", ["image", f"at{i}", f"at{i + 1}", "at1"], [f"color{i}"]) for i in range(3)),
        node("Concat", ["color2", "color1", "color0"], ["pixels"], axis=1),
    ],
}


@pytest.mark.parametrize("before", BEFORE_SCALING)
def test_scaling_is_found_behind_other_steps(gate, save, before):
    nodes = [
        *BEFORE_SCALING[before],
        node("Div", ["pixels", "white"], ["scaled"], name="head"),
        node("ReduceMean", ["scaled"], ["y"], axes=[2, 3], keepdims=0),
    ]
    constants = {"black": floats(0), "white": floats(255)} | {f"at{i}": np.array([i]) for i in range(4)}
    model = save(nodes, IMAGE, {"y": [1, 3]}, constants)
    gate.refuses(model, recipe=CLASSIFY, check="recipe", naming=["'head'", "twice"])
    gate.skips(model, recipe=CLASSIFY + "input.divide_by = 1", check="recipe", naming=["unproven"])


def test_samples_with_another_constant_than_the_recipes(gate, model):
    weighted_difference(model)
    recipe = 'task = "policy"\ninputs.b = { feed = "constant", value = [1, 2, 3, 4] }'
    a, b = noise(3, 4), floats([[1, 2, 3, 4]] * 3)
    gate.refuses(
        model, recipe=recipe, samples={"a": a, "b": 0 * b}, check="recipe", naming=["'b'", "constant"]
    )
    gate.skips(
        model,
        recipe=recipe,
        samples={"a": a, "b": b + noise(3, 4) / 100},
        check="recipe",
        naming=["unproven"],
    )
