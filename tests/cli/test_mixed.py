"""Models with an operator that our kernels lack."""

import numpy as np
import pytest
from support import json_of
from tiny_models import node, noise

WEIGHTS = {"w1": noise(8, 3, 3, 3) - 0.5, "w2": noise(4, 8, 3, 3, seed=1) - 0.5}
PICTURES = {"x": ["batch", 3, 12, 12]}


def stages_of(describe, engine):
    return [(stage["backend"], stage["nodes"]) for stage in describe(engine)["stages"]]


@pytest.fixture
def build(assay, output):
    return lambda model, *flags: assay("build", model, "-o", output, "--backend", "cpu+onnxruntime", *flags)


def test_only_the_missing_node_goes_to_onnx_runtime(assay, build, describe, save, output, tmp_path):
    """The last reshape takes its batch from a tensor of the first stage."""
    nodes = [
        node("Conv", ["x", "w1"], ["a"], pads=[1] * 4),
        node("Atan", ["a"], ["b"], name="wave"),
        node("Add", ["a", "b"], ["c"]),
        node("Conv", ["c", "w2"], ["d"]),
        node("Shape", ["a"], ["batch"], end=1),
        node("Concat", ["batch", "rest"], ["shape"], axis=0),
        node("Reshape", ["d", "shape"], ["y"]),
    ]
    model = save(nodes, PICTURES, {"y": ["batch", 400]}, WEIGHTS | {"rest": np.array([-1])})
    build(model, "--batch", "1,2,4")
    assert stages_of(describe, output) == [("cpu", []), ("onnxruntime", ["Atan 'wave'"]), ("cpu", [])]
    assert "Atan 'wave'" in assay("inspect", output).stdout

    np.savez(tmp_path / "in.npz", x=noise(7, 3, 12, 12))
    assay("build", model, "-o", tmp_path / "whole.assay", "--backend", "onnxruntime")
    for name in ("out", "whole"):
        assay("run", tmp_path / f"{name}.assay", tmp_path / "in.npz", "-o", tmp_path / f"{name}.npz")
    np.testing.assert_allclose(
        np.load(tmp_path / "out.npz")["y"], np.load(tmp_path / "whole.npz")["y"], atol=1e-4
    )

    assert "cpu+onnxruntime" in str(json_of(assay("build", model, "-o", tmp_path / "auto.assay", "--json")))
    assert "Atan 'wave'" in assay("build", model, "-o", output, "--backend", "cpu", status=2).stderr


def test_all_that_follows_a_shape_that_depends_on_data_stays_together(build, describe, save, output):
    nodes = [
        node("Conv", ["x", "w1"], ["a"]),
        node("Relu", ["a"], ["b"]),
        node("NonZero", ["b"], ["where"], name="find"),
        node("Cast", ["where"], ["places"], name="cast", to=1),
        node("ReduceMean", ["places"], ["y"], name="mean"),
    ]
    build(save(nodes, {"x": [1, 3, 12, 12]}, {"y": [1, 1], "a": [1, 8, 10, 10]}, {"w1": WEIGHTS["w1"]}))
    assert stages_of(describe, output) == [
        ("cpu", []),
        ("onnxruntime", ["NonZero 'find'", "Cast 'cast'", "ReduceMean 'mean'"]),
    ]


def test_a_model_that_needs_no_help_gets_one_stage(build, describe, model, output):
    build(model)
    assert describe(output)["backend"] == "cpu"
