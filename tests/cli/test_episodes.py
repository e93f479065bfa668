"""`assay run` on a policy, against the same loop in NumPy."""

from pathlib import Path

import numpy as np
import pytest
from support import lines_of
from tiny_models import floats, node, noise, weighted_difference
from tiny_policies import CAMERAS, EXECUTED, expected_actions, film, policy, recipe

UNITS = {"rest": [0.5, -1.0], "mean": [0.1, 0.9], "std": [0.4, 2.0]}


@pytest.fixture
def frames(tmp_path):
    return film(tmp_path / "frames")


@pytest.fixture
def run(assay, gate):
    return lambda *arguments, status=0: assay("run", gate.engine, *arguments, cwd=gate.folder, status=status)


def assert_actions(lines, expected):
    np.testing.assert_allclose([line["action"] for line in lines], expected, atol=1e-5)


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
@pytest.mark.parametrize("camera", CAMERAS)
def test_the_window_and_the_history_follow_the_episode(frames, gate, model, run, camera, backend):
    gate.accepts(policy(model, camera), recipe=recipe(camera), backend=backend, samples=frames)
    lines = lines_of(run(frames, "--json"))
    assert [(line["step"], Path(line["input"]).name) for line in lines] == [
        (i, f"{i + 8}.png") for i in range(5)
    ]
    assert_actions(lines, expected_actions())


def test_actions_and_history_are_in_the_robots_units(frames, gate, model, run):
    gate.accepts(policy(model), recipe=recipe(**UNITS))
    run(frames, "-o", "out.npz")
    np.testing.assert_allclose(
        np.load(gate.folder / "out.npz")["actions"], expected_actions(**UNITS), atol=1e-5
    )


@pytest.mark.parametrize("rows", [5, 4])
def test_executed_actions_become_the_history(frames, gate, model, run, rows):
    gate.accepts(policy(model), recipe=recipe(**UNITS))
    np.savetxt(gate.folder / "executed.csv", EXECUTED[:rows], delimiter=",")
    lines = lines_of(run(frames, "--actions", "executed.csv", "--json"))
    expected = expected_actions(EXECUTED, **UNITS)
    assert_actions(lines, expected)
    differences = np.abs(expected - EXECUTED).max(axis=1)
    np.testing.assert_allclose([line["difference"] for line in lines[:rows]], differences[:rows], atol=1e-5)


def test_clamping_is_reported_and_remembered(frames, gate, model, run):
    limits = {"low": [-0.125, -9.0], "high": [9.0, 0.0]}
    gate.accepts(policy(model), recipe=recipe(**limits))
    expected = expected_actions(**limits)
    at_limit = (expected == limits["low"]) | (expected == limits["high"])
    assert 0 < at_limit.sum() < at_limit.size

    result = run(frames, "--json")
    assert_actions(lines_of(result), expected)
    assert [line["clamped"] for line in lines_of(result)] == [
        np.flatnonzero(row).tolist() for row in at_limit
    ]
    assert "clamped" in result.stderr
    assert [line.count("*") for line in run(frames).stdout.splitlines()] == at_limit.sum(axis=1).tolist()


def test_a_policy_without_pictures_needs_only_its_task(gate, model, run):
    gate.accepts(weighted_difference(model), recipe='task = "policy"')
    a, b = noise(2, 3, 4)
    np.savez(gate.folder / "in.npz", a=a, b=b)
    assert_actions(lines_of(run("in.npz", "-o", "out.csv", "--json")), a - 2 * b)
    np.testing.assert_allclose(
        np.loadtxt(gate.folder / "out.csv", delimiter=",", skiprows=1)[:, -4:], a - 2 * b, atol=1e-6
    )


def test_tensors_are_normalised_and_constants_travel_in_the_engine(gate, model, run):
    a, token = noise(3, 4), noise(1, 4, seed=1)
    np.savez(gate.folder / "token.npz", b=token)
    np.savez(gate.folder / "in.npz", a=a)
    text = """task = "policy"
        inputs.a = { feed = "tensor", mean = [1, 2, 3, 4], std = 0.5 }
        inputs.b = { feed = "constant", value = "token.npz" }"""
    gate.accepts(weighted_difference(model), recipe=text)
    (gate.folder / "token.npz").unlink()
    assert_actions(lines_of(run("in.npz", "-o", "out.csv", "--json")), (a - [1, 2, 3, 4]) / 0.5 - 2 * token)


@pytest.mark.parametrize(
    "value", [np.nan, np.inf, 0], ids=["NaN given", "infinity given", "infinity computed"]
)
def test_a_step_that_is_not_finite_ends_the_episode(gate, run, save, value):
    model = save([node("Reciprocal", ["x"], ["y"])], {"x": [1, 2]}, {"y": [1, 2]})
    gate.accepts(model, recipe='task = "policy"\noutput = { low = -5, high = 5 }', backend="auto")
    np.savez(gate.folder / "in.npz", x=floats([[1, 2], [1, value], [1, 4]]))
    result = run("in.npz", "-o", "out.csv", "--json", status=2)
    first, last = lines_of(result)
    assert first["action"] == [1, 0.5]
    assert ("joint 1" if value == 0 else "'x'") in last["error"]
    assert "action" not in last
    assert "step 1" in result.stderr
    assert not (gate.folder / "out.csv").exists()


def test_a_broken_frame_ends_the_episode(frames, gate, model, run):
    gate.accepts(policy(model), recipe=recipe())
    (frames / "10.png").write_bytes((frames / "10.png").read_bytes()[:50])
    *good, last = lines_of(run(frames, "--json", status=2))
    assert_actions(good, expected_actions()[:2])
    assert "10.png" in last["error"]


def test_an_npz_is_an_episode_for_a_policy_of_tensors(gate, model, run):
    gate.accepts(weighted_difference(model), recipe='task = "policy"\noutput = { mean = 1, std = 3 }')
    a, b = noise(2, 3, 4)
    np.savez(gate.folder / "in.npz", a=a, b=b, y=np.zeros((3, 4), np.float32))
    result = run("in.npz", "-o", "out.npz", "--json")
    assert_actions(lines_of(result), 3 * (a - 2 * b) + 1)
    np.testing.assert_allclose(np.load(gate.folder / "out.npz")["actions"], 3 * (a - 2 * b) + 1, atol=1e-5)
    assert "warning" not in result.stderr


def test_a_raw_run_of_a_policy_warns(gate, model, run):
    text = """task = "policy"
        inputs.b = { feed = "constant", value = [1, 2, 3, 4] }
        output = { mean = 1, std = 3 }"""
    gate.accepts(weighted_difference(model), recipe=text)
    a, b = noise(2, 3, 4)
    np.savez(gate.folder / "in.npz", a=a, b=b)
    assert "warning: these are the model's raw" in run("in.npz", "-o", "out.npz").stderr
    np.testing.assert_allclose(np.load(gate.folder / "out.npz")["y"], a - 2 * b, atol=1e-6)
