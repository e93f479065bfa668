"""Healthy models on a back end that goes wrong."""

import pytest
from gate import assert_says, checks_of
from support import json_of
from tiny_models import detector, floats, node, noise, weighted_difference


@pytest.fixture
def caught(gate, mock):
    def check(model, *flags, fault, **expected):
        gate.passes(model, *flags, backend="mock", env=mock(), check=expected["check"])
        return gate.refuses(model, *flags, backend="mock", env=mock(fault), **expected)

    return check


def test_inputs_bound_by_position(caught, model):
    caught(weighted_difference(model), fault="reversed", check="parity", naming=["'a' and 'b' are swapped"])


@pytest.mark.parametrize("layer", ["first", "middle", "last"])
def test_the_first_wrong_layer_is_named(caught, save, layer):
    nodes = [
        node("MatMul", ["x", "weights"], ["a"], name="first"),
        node("Softmax", ["a"], ["b"], name="middle"),
        node("MatMul", ["b", "weights"], ["y"], name="last"),
    ]
    model = save(nodes, {"x": [1, 4]}, {"y": [1, 4]}, {"weights": noise(4, 4)})
    caught(model, fault=f"layer:{layer}", check="parity", naming=["first wrong layer", f"'{layer}'"])


def test_an_ignored_input(caught, model):
    checks = caught(
        weighted_difference(model), fault="deaf:b", check="sensitivity", naming=["'b'", "the engine's by 0"]
    )
    assert "'a'" not in checks["sensitivity"]["message"]


def test_state_left_by_a_larger_batch(caught, model):
    checks = caught(
        weighted_difference(model), "--batch", "1,2,8", fault="leftover", check="batch", naming=["'y'"]
    )
    assert checks["parity"]["status"] == "pass"


def test_small_scores_are_wrong_beside_large_boxes(caught, model):
    checks = caught(detector(model, magnify=32), fault="scores", check="results", naming=["boxes", "score"])
    assert checks["parity"]["status"] == "pass", "the boxes hide the scores from a comparison of tensors"


@pytest.fixture
def heavy(save):
    """Small tensors around much work, so that a back end which skips the work is tried first."""
    nodes = [
        node("Resize", ["x", "", "scales"], ["large"]),
        node("Conv", ["large", "weights"], ["features"]),
        node("GlobalAveragePool", ["features"], ["y"]),
    ]
    constants = {"scales": floats([1, 1, 32, 32]), "weights": noise(32, 16, 5, 5) / 400}
    return save(nodes, {"x": ["batch", 16, 2, 2]}, {"y": ["batch", 32, 1, 1]}, constants)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("no memory", "mock cannot compile the model: the device has too little memory"),
        ("no launch", "mock failed to run the model: the device has faulted"),
        ("no batch", "mock failed to run the model: the device has faulted"),
    ],
)
def test_a_device_that_fails_ends_the_build_only_if_it_was_asked_for(
    assay, heavy, mock, output, fault, reason
):
    flags = ["-o", output, "--threads", 1, "--batch", "1,1,2"]
    error = assay("build", heavy, *flags, "--backend", "mock", "-v", env=mock(fault), status=2).stderr
    assert reason.partition(": ")[2] in error
    assert "compiling for mock" in error
    assert "compiling for cpu" not in error, "a back end that is asked for by name is never swapped"
    assert not output.exists()
    report = json_of(assay("build", heavy, *flags, "--json", env=mock(fault)))
    assert report["backend"] != "mock"
    assert reason in report["backend_reason"]


def test_auto_passes_over_a_faulty_back_end_and_says_why(assay, describe, heavy, mock, output):
    report = json_of(assay("build", heavy, "-o", output, "--threads", 1, "--json", env=mock("stuck")))
    assert report["backend"] != "mock"
    assert "mock failed the parity check" in report["backend_reason"]
    assert describe(output)["backend_reason"] == report["backend_reason"]


def test_verify_finds_a_fault_that_came_after_the_build(assay, gate, mock, model):
    gate.accepts(weighted_difference(model), backend="mock", env=mock())
    checks = checks_of(json_of(assay("verify", gate.engine, "--json", env=mock("reversed"), status=1)))
    assert_says(checks["parity"], "fail", "swapped")
    assert_says(checks["replay"], "fail", "'y'")
