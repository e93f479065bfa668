"""Batches that an export froze, and rows that affect each other."""

import numpy as np
import pytest
from tiny_models import floats, node, noise

ROWS = {"x": ["batch", 4]}, {"y": ["batch", 4]}
PROFILE = ("--batch", "1,2,4")


def run(assay, gate, x):
    np.savez(gate.folder / "in.npz", x=x)
    assay("run", gate.engine, "in.npz", "-o", "out.npz", cwd=gate.folder)
    return np.load(gate.folder / "out.npz")


def centering(save, axis):
    nodes = [
        node("ReduceMean", ["x"], ["mean"], axes=[axis], name="average"),
        node("Sub", ["x", "mean"], ["y"]),
    ]
    return save(nodes, *ROWS)


@pytest.mark.parametrize("frozen", [[1, -1], [1, 4]], ids=str)
def test_a_reshape_that_froze_the_batch(gate, save, frozen):
    def model(shape):
        nodes = [node("Reshape", ["x", "shape"], ["flat"], name="view"), node("Tanh", ["flat"], ["y"])]
        return save(nodes, {"x": ["batch", 2, 2]}, {"y": [None, None]}, {"shape": np.array(shape)})

    gate.refuses(model(frozen), *PROFILE, check="batch", naming=["'view'", "froze", "--batch 1"])
    gate.passes(model(frozen), "--batch", 1, check="batch")
    gate.passes(model([-1, 4]), *PROFILE, check="batch")


def test_a_mean_over_the_batch(gate, save):
    gate.refuses(centering(save, 0), *PROFILE, check="batch", naming=["'average'", "affect each other"])
    gate.passes(centering(save, 1), *PROFILE, check="batch")


@pytest.mark.parametrize("axis", [0, -2])
def test_a_softmax_over_the_batch(gate, save, axis):
    def model(axis):
        nodes = [
            node("Softmax", ["x"], ["share"], axis=axis, name="attend"),
            node("Mul", ["x", "share"], ["y"]),
        ]
        return save(nodes, *ROWS)

    gate.refuses(model(axis), *PROFILE, check="batch", naming=["'attend'", "affect each other"])
    gate.passes(model(1), *PROFILE, check="batch")


def test_equal_samples_do_not_hide_rows_that_mix(gate, save):
    nodes = [node("ReduceMean", ["x"], ["mean"], axes=[0], name="average"), node("Add", ["x", "mean"], ["y"])]
    samples = {"x": noise(1, 4).repeat(8, axis=0)}
    gate.refuses(save(nodes, *ROWS), *PROFILE, samples=samples, check="batch", naming=["'average'"])


def test_time_as_the_first_axis_needs_its_shape(assay, gate, save):
    model = save(
        [node("CumSum", ["x", "axis"], ["y"])], {"x": ["time", 4]}, {"y": ["time", 4]}, {"axis": np.array(0)}
    )
    x = noise(5, 4)
    gate.warns(model, backend="auto", check="batch", naming=["'x'", "--shape"])
    np.savez(gate.folder / "in.npz", x=x)
    assert "'x'" in assay("run", gate.engine, "in.npz", "-o", "out.npz", cwd=gate.folder, status=2).stderr

    gate.passes(model, "--shape", "x=5x4", backend="auto", check="batch")
    np.testing.assert_allclose(run(assay, gate, x)["y"], x.cumsum(axis=0), rtol=1e-6)


@pytest.mark.parametrize("profile", ["1", "1,2,4", "4"])
def test_outputs_with_the_batch_on_another_axis_or_none(assay, gate, save, profile):
    nodes = [node("Transpose", ["x"], ["columns"]), node("Identity", ["grid"], ["anchors"])]
    grid = floats([[1, 2], [3, 4]])
    model = save(nodes, {"x": ["batch", 4]}, {"columns": [4, "batch"], "anchors": [2, 2]}, {"grid": grid})
    gate.passes(model, "--batch", profile, check="batch")
    outputs = run(assay, gate, noise(7, 4))
    np.testing.assert_array_equal(outputs["columns"], noise(7, 4).T)
    np.testing.assert_array_equal(outputs["anchors"], grid)


def test_a_height_that_a_skip_connection_cannot_take(assay, gate, save, output):
    nodes = [
        node("MaxPool", ["x"], ["down"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Resize", ["down", "", "scales"], ["up"]),
        node("Concat", ["x", "up"], ["y"], axis=1, name="skip"),
    ]
    model = save(nodes, {"x": [1, 3, "h", "w"]}, {"y": [1, 6, "h", "w"]}, {"scales": floats([1, 1, 2, 2])})
    message = assay("build", model, "-o", output, "--size", "33x32", status=2).stderr
    assert "'skip'" in message
    assert "33x32" in message
    gate.accepts(model, "--size", 32)
