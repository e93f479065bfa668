"""assay.Policy, against the same loop in NumPy."""

import assay
import numpy as np
import pytest
import tiny_policies
from tiny_policies import COLORS, EXECUTED, expected_actions

FRAMES = [np.full((12, 20, 3), color[::-1], np.uint8) for color in COLORS]


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "recipe.toml").write_text(tiny_policies.recipe(high=0.3))
    assay.build(
        tiny_policies.policy(tmp_path / "a.onnx"), tmp_path / "a.assay", recipe=tmp_path / "recipe.toml"
    )
    return assay.Policy(tmp_path / "a.assay")


def test_an_episode_and_another_after_a_reset(policy):
    for expected, frame in zip(expected_actions(high=0.3), FRAMES, strict=True):
        np.testing.assert_allclose(policy.step(frame, color="bgr"), expected, atol=1e-5)
        assert policy.clamped == np.flatnonzero(expected == 0.3).tolist()

    policy.reset([1, 1])
    steps = zip(FRAMES, [None, *EXECUTED], strict=False)
    actions = [policy({"images": frame}, color="bgr", executed=executed) for frame, executed in steps]
    np.testing.assert_allclose(actions, expected_actions(EXECUTED, rest=1, high=0.3), atol=1e-5)


def test_a_refused_step_changes_nothing(policy):
    with pytest.raises(assay.InvalidError, match=r"keys \['images'\], not \['wrist'\]"):
        policy.step({"wrist": FRAMES[1]}, color="bgr")
    with pytest.raises(assay.InvalidError, match="colour order"):
        policy.step(FRAMES[1])
    np.testing.assert_allclose(policy.step(FRAMES[0], color="bgr"), expected_actions(high=0.3)[0], atol=1e-5)
