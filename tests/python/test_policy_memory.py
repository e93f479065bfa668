"""States, histories, terms, chunks and noise, through assay.Policy."""

import assay
import numpy as np
import pytest
import tiny_controllers as tiny
from tiny_models import floats, node, noise, save


@pytest.fixture
def load(tmp_path):
    def build(make, recipe="", *arguments, policy=None, **keywords):
        (tmp_path / "recipe.toml").write_text('task = "policy"\n' + recipe)
        model = make(tmp_path / "model.onnx", *arguments, **keywords)
        assay.build(model, tmp_path / "policy.assay", recipe=tmp_path / "recipe.toml", backend="cpu")
        return assay.Policy(tmp_path / "policy.assay", **policy or {})

    return build


def firsts(policy, count):
    """The first joint's actions, where step t sees t."""
    return [float(policy.step(floats([step, 0]))[0]) for step in range(count)]


@pytest.mark.parametrize(
    ("names", "recipe"),
    [(("h_in", "h_out"), ""), (("old", "new"), 'inputs.old = {feed = "state", from = "new"}')],
)
def test_a_state_is_carried_reset_and_may_be_given(load, names, recipe):
    policy = load(tiny.counter, recipe, names)
    assert [one.name for one in policy.tensors + policy.optional_tensors] == ["obs", names[0]]
    assert firsts(policy, 4) == [0, 2, 6, 12]
    assert policy.step({"obs": [1, 0], names[0]: [100, 0]})[0] == 202
    assert policy.step([1, 0])[0] == 204
    policy.reset()
    assert firsts(policy, 3) == [0, 2, 6]


@pytest.mark.parametrize(
    "bad", [floats([np.nan, 0]), floats([3e38, 0]), floats([1, 2, 3]), np.array(["a", "b"]), b"12345678"]
)
def test_a_bad_step_leaves_the_state_and_the_queue(load, bad):
    for make, recipe, expected in (
        (tiny.counter, "", [0, 2, 6, 12]),
        (tiny.chunks, "output.ensemble = 0", [0, 50.5, 101, 151.5]),
    ):
        policy, found = load(make, recipe), []
        for step in range(4):
            with pytest.raises(assay.InvalidError):
                policy.step(bad)
            found.append(policy.step(floats([step, 0]))[0])
        assert found == expected


@pytest.mark.parametrize("shape", [[1, 6], [1, 3, 2], [6]])
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("", [1, 2, 1, 2, 3, 4]),
        ('order = "newest_first"', [3, 4, 1, 2, 1, 2]),
        ('start = "zeros"\nmean = [0, 1]', [0, 0, 1, 1, 3, 3]),
        ('layout = "by_term"\nterms = [{name = "a", size = 1}, {name = "b"}]', [1, 1, 3, 2, 2, 4]),
        ('layout = "by_frame"\nterms = [{name = "b", size = 1}, {name = "a"}]', [2, 1, 2, 1, 4, 3]),
    ],
)
def test_each_layout_of_a_history(load, shape, keys, expected):
    policy = load(tiny.echo, f'[input]\nfeed = "tensor"\nsteps = 3\n{keys}', shape)
    for _ in range(2):
        policy.reset()
        for a, b in ((1, 2), (3, 4)):
            action = policy.step({"a": [a], "b": [b]} if "terms" in keys else [a, b])
        assert action.tolist() == expected


def test_joints_are_in_the_robots_order_and_the_last_action_is_the_models_own(load):
    recipe = """
        labels = ["a", "b", "c"]
        joint_order = ["c", "a", "b"]
        input.feed = "tensor"
        input.terms = [
            {name = "angles", joints = true, offset = [1, 2, 3]}, {feed = "last_action", scale = 0.5}
        ]
        output = {mean = [10, 20, 30], std = 2, high = [99, 21, 99]}
    """
    policy = load(tiny.linear, recipe, np.vstack([np.eye(3)] * 2))
    assert policy.joints == ["c", "a", "b"]
    angles = floats([3 + 4, 1 + 1, 2 + 2])
    assert (policy.step(angles).tolist(), policy.clamped) == ([38, 12, 21], [2])
    assert policy.step(angles).tolist() == [42, 13, 21]
    assert policy.step(angles, executed=[30, 14, 20]).tolist() == [38, 14, 21]


def test_a_chunk_is_played_from_its_first_row_that_lies_ahead(load):
    policy = load(tiny.chunks, "output = {skip = 1, execute = 3}")
    assert policy.chunk.shape == (0, 2)
    assert firsts(policy, 7) == [1, 2, 3, 301, 302, 303, 601]
    assert (policy.chunk[:, 0].tolist(), policy.queued) == ([601, 602, 603, 604, 605], 2)
    policy.reset()
    assert firsts(policy, 1) == [1]


def test_an_ensemble_weighs_the_oldest_prediction_most(load):
    expected = []
    for step in range(10):
        votes = [100 * made + step - made for made in range(max(0, step - 5), step + 1)]
        expected.append(np.average(votes, weights=np.exp(-0.3 * np.arange(len(votes)))))
    assert firsts(load(tiny.chunks, "output.ensemble = 0.3"), 10) == pytest.approx(expected, 1e-6)


def test_a_background_chunk_starts_early_and_loses_the_rows_that_passed(load):
    policy = load(tiny.chunks, "output = {execute = 4, background = true}")
    for _ in range(2):
        assert firsts(policy, 11) == [0, 1, 2, 3, 202, 203, 204, 205, 602, 603, 604]
        policy.reset()
    assert firsts(assay.Policy(policy.engine, background=False), 5) == [0, 1, 2, 3, 400]


def test_a_background_chunk_that_fails_is_computed_again(load):
    policy = load(tiny.chunks, "output = {execute = 2, lead = 1}", policy={"background": True})
    assert [policy.step(floats([value, 0]))[0] for value in (0, 3e38)] == [0, 1]
    with pytest.raises(assay.InvalidError, match="gave inf"):
        policy.step(floats([2, 0]))
    assert policy.step(floats([2, 0]))[0] == 200


def test_noise_is_normal_seeded_and_new_at_each_run(load):
    def model(path):
        return save(
            path,
            [node("Add", ["obs", "z"], ["action"])],
            {"obs": [1, 1], "z": [1, 4000]},
            {"action": [1, 4000]},
        )

    policy = load(model, 'seed = 7\ninputs.z.feed = "noise"')
    first, second = policy.step([0]), policy.step([0])
    assert [first.mean(), first.std(), np.mean(first * second)] == pytest.approx([0, 1, 0], abs=0.06)
    policy.reset()
    assert np.array_equal(policy.step([0]), first)
    assert np.array_equal(assay.Policy(policy.engine, seed=7).step([0]), first)
    assert not np.array_equal(assay.Policy(policy.engine, seed=8).step([0]), first)
    assert policy.step({"obs": [1], "z": np.ones(4000)}).tolist() == [2] * 4000


@pytest.mark.parametrize(
    ("make", "recipe", "words"),
    [
        (tiny.chunks, "output = {skip = 1, execute = 6}", "predicts 6 steps"),
        (tiny.chunks, "output = {execute = 2, ensemble = 0.01}", "excludes 'execute'"),
        (tiny.chunks, "output = {execute = 6, background = true}", "leave 0"),
        (tiny.chunks, "input.steps = 2", 'set feed = "tensor"'),
        (tiny.chunks, 'input = {feed = "tensor", steps = 3}', "check its steps"),
        (tiny.chunks, 'input = {feed = "tensor", terms = [{name = "a", size = 3}]}', "make 3"),
        (tiny.chunks, 'input = {feed = "tensor", terms = [{name = "a"}, {name = "b"}]}', "give a size"),
        (
            tiny.chunks,
            'input = {feed = "tensor", steps = 2, terms = [{name = "a"}, {name = "b"}]}',
            "by_term",
        ),
        (tiny.chunks, "joint_order = [0, 0]", "once"),
        (tiny.counter, 'inputs.h_in = {feed = "state", from = "h_ot"}', "did you mean 'h_out'"),
    ],
)
def test_a_recipe_that_does_not_fit_is_explained(load, make, recipe, words):
    with pytest.raises(assay.InvalidError, match=words):
        load(make, recipe)


MJLAB = {
    "joint_names": "hip,knee",
    "default_joint_pos": "0.100,-0.300",
    "command_names": "twist",
    "observation_names": "base_ang_vel,joint_pos,joint_vel,actions,command,height_scan",
    "observation_terms_scale": "0.250;0.250;0.500,1.000,0.050,1.000,1.000,0.200",
    "observation_terms_flatten_history_dim": "1.000,1.000,1.000,1.000,1.000,1.000",
    "observation_terms_history_length": "0.000,3.000,0.000,2.000,0.000,0.000",
    "observation_terms_clip": "-inf;inf,-inf;inf,-0.500;0.500,-inf;inf,-inf;inf,-inf;inf",
    "action_scale": "0.500,0.250",
}


def test_mjlabs_metadata_is_a_whole_recipe(tmp_path):
    weights = noise(3 + 6 + 2 + 4 + 3 + 5, 2) - 0.5
    assay.build(tiny.linear(tmp_path / "model.onnx", weights, MJLAB), tmp_path / "policy.assay")
    policy = assay.Policy(tmp_path / "policy.assay")
    rest, angles, actions = np.array([0.1, -0.3]), [], [np.zeros(2)] * 2
    for step in range(20):
        seen = {one.name: 2 * noise(*one.shape, seed=step + len(one.name)) - 1 for one in policy.tensors}
        angles = [*(angles or [seen["joint_pos"] - rest] * 3)[1:], seen["joint_pos"] - rest]
        terms = [seen["base_ang_vel"] * [0.25, 0.25, 0.5], *angles, 0.05 * seen["joint_vel"].clip(-0.5, 0.5)]
        action = np.concatenate([*terms, *actions, seen["command"], 0.2 * seen["height_scan"]]) @ weights
        actions = [actions[1], action]
        np.testing.assert_allclose(policy.step(seen), rest + [0.5, 0.25] * action, atol=1e-5)


def test_metadata_that_leaves_sizes_open_still_builds_and_says_so(tmp_path):
    model = tiny.linear(tmp_path / "model.onnx", noise(23, 2), MJLAB | {"command_names": "pose"})
    with pytest.warns(UserWarning, match="neither the term 'command' nor 'height_scan' has a size"):
        assert assay.build(model, tmp_path / "policy.assay").task is None
