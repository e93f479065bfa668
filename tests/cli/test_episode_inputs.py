"""An episode's axes, types, frame order and folders, and the recipes that robots' engineers write."""

import numpy as np
import onnx
import pytest
import tiny_policies
from support import lines_of, paint
from tiny_models import node, noise
from tiny_policies import COLORS, EXECUTED, expected_actions

POLICY = 'task = "policy"\n'


def actions_of(result):
    return [line["action"] for line in lines_of(result)]


@pytest.fixture(scope="module")
def engine(make_engine):
    return make_engine(tiny_policies.policy, recipe=tiny_policies.recipe())


@pytest.fixture
def mirror(assay, gate, save, tmp_path):
    """Builds a policy whose action is its input, and returns a function that replays one array."""

    def build(shape, recipe=POLICY, name="x", kind=onnx.TensorProto.FLOAT):
        nodes = [node("Cast", [name], ["real"], to=onnx.TensorProto.FLOAT), node("Flatten", ["real"], ["y"])]
        path = save(nodes, {name: [1, *shape]}, {"y": [1, int(np.prod(shape))]})
        model = onnx.load(path)
        model.graph.input[0].type.tensor_type.elem_type = kind
        onnx.save(model, path)
        gate.accepts(path, recipe=recipe)

        def replay(steps, status=0):
            np.savez(tmp_path / "episode.npz", **{name: steps})
            return assay("run", gate.engine, tmp_path / "episode.npz", "--json", status=status)

        return replay

    return build


def test_channels_are_moved_and_other_orders_refused(mirror):
    steps = noise(2, 3, 5, 6)
    replay = mirror([3, 5, 6])
    for saved in [steps, steps.transpose(0, 2, 3, 1), steps.reshape(2, -1)]:
        np.testing.assert_allclose(actions_of(replay(saved)), steps.reshape(2, -1), rtol=1e-6)
    assert "has the shape [3, 6, 5] at each step" in replay(steps.transpose(0, 1, 3, 2), status=2).stderr


def test_an_integer_input_takes_only_values_that_it_holds(mirror):
    replay = mirror([2], kind=onnx.TensorProto.UINT8)
    assert actions_of(replay([[0.0, 255.0]])) == [[0, 255]]
    for value in [0.5, -1, 256]:
        assert "takes uint8" in replay([[value, 0]], status=2).stderr


def test_a_name_with_dots_needs_no_quotes(mirror):
    replay = mirror(
        [2], POLICY + '[inputs.observation.state]\nfeed = "tensor"\nmean = 1', "observation.state"
    )
    assert actions_of(replay([[3, 4]])) == [[2, 3]]


def test_a_missing_feed_is_named(assay, save, tmp_path, output):
    (tmp_path / "a.toml").write_text(POLICY + "[inputs.x]\nmean = [1, 2, 3, 4]")
    model = save([node("Relu", ["x"], ["y"])], {"x": [1, 4]}, {"y": [1, 4]})
    assert (
        'set feed = "tensor"'
        in assay("build", model, "-o", output, "--recipe", tmp_path / "a.toml", status=2).stderr
    )


def test_a_joint_that_never_moved(assay, make_engine, describe, tmp_path):
    engine = make_engine(tiny_policies.policy, recipe=tiny_policies.recipe(mean=[0, 0.8], std=[1, 0]))
    np.savetxt(tmp_path / "a.csv", EXECUTED, delimiter=",")
    actions = actions_of(
        assay("run", engine, tiny_policies.film(tmp_path / "frames"), tmp_path / "a.csv", "--json")
    )
    expected = expected_actions(EXECUTED * [1, 0])
    expected[:, 1] = 0.8
    np.testing.assert_allclose(actions, expected, atol=1e-5)
    assert describe(engine)["format"] == 2


@pytest.mark.parametrize(
    "names",
    [
        ["00008", "00009", "000010", "000011", "000100"],
        ["f0", "f01", "f2", "f010", "f11"],
        ["0.05", "0.25", "0.5", "9.75", "10.0"],
    ],
    ids=["zeros", "mixed", "times"],
)
def test_frames_are_in_the_order_of_their_numbers(assay, engine, tmp_path, names):
    for name, color in zip(names, COLORS.tolist(), strict=True):
        paint(tmp_path / f"{name}.png", tuple(color))
    np.testing.assert_allclose(
        actions_of(assay("run", engine, tmp_path, "--json")), expected_actions(), atol=1e-5
    )


def test_two_cameras_are_not_one_film(assay, engine, tmp_path):
    tiny_policies.film(tmp_path / "side")
    tiny_policies.film(tmp_path / "top")
    assert "several subfolders, such as 'side' and 'top'" in assay("run", engine, tmp_path, status=2).stderr
    (tmp_path / "top").rename(tmp_path / "images")
    np.testing.assert_allclose(
        actions_of(assay("run", engine, tmp_path, "--json")), expected_actions(), atol=1e-5
    )
