"""Calibrating a policy on frames, with the history that was recorded beside them."""

import numpy as np
import pytest
import tiny_npu_models as tiny
from gate import assert_says, checks_of
from support import json_of, paint
from tiny_models import noise

HAILO = ("--backend", "hailo", "--hw-arch", "hailo10h", "--prepare-only", "job")
INT8 = ("--precision", "int8", "-o", "a.assay")
STEPS = 40
COLORS = (noise(STEPS, 3, seed=7) * 255).astype(int)
ACTIONS = noise(STEPS, 6, seed=8) * 158 + 20
RECIPE = tiny.recipe(action="mean = 100\nstd = 80").replace('"history"', '"history"\nrest = 60')


@pytest.fixture
def record(tmp_path):
    def write(frames="out/frames", table="out/actions.csv", actions=ACTIONS, colors=COLORS):
        for number, color in enumerate(colors.tolist()):
            paint(tmp_path / frames / f"{number}.png", tuple(color), (4, 4))
        if table:
            np.savetxt(tmp_path / table, actions, delimiter=",")

    return write


@pytest.fixture
def build(assay, tmp_path):
    def run(*flags, samples="out/frames", recipe=RECIPE, status=0):
        (tmp_path / "recipe.toml").write_text(recipe)
        flags = (*flags, "--recipe", "recipe.toml", "--samples", samples, "--json")
        return json_of(assay("build", tiny.policy(tmp_path / "a.onnx"), *flags, cwd=tmp_path, status=status))

    return run


def calibration_set(folder):
    (path,) = folder.glob("job/*_calibration.npz")
    return list(np.load(path).values())


def history_of(actions):
    return (np.concatenate([np.full((1, 6), 60), actions[:-1]]) - 100) / 80


@pytest.mark.parametrize("table", ["out/actions.csv", "out/frames/actions.csv"])
def test_each_step_has_its_own_frames_and_the_action_before_it(build, record, tmp_path, table):
    record(table=table)
    assert f"the history comes from '{table}'" in checks_of(build(*HAILO))["calibration"]["message"]
    *frames, history, _ = calibration_set(tmp_path)
    np.testing.assert_allclose(history[:, 0, 0], history_of(ACTIONS), atol=1e-6)
    for age, frame in enumerate(reversed(frames)):
        np.testing.assert_allclose(frame[2:, 0, 0], COLORS[2 - age : STEPS - age] / 255, atol=1e-6)


def test_each_episode_starts_at_rest(build, record, tmp_path):
    for name, steps in {"first": slice(25), "second": slice(25, None)}.items():
        record(f"out/{name}/frames", f"out/{name}/actions.csv", ACTIONS[steps], COLORS[steps])
    build(*HAILO, samples="out")
    expected = np.concatenate([history_of(ACTIONS[:25]), history_of(ACTIONS[25:])])
    np.testing.assert_allclose(calibration_set(tmp_path)[3][:, 0, 0], expected, atol=1e-6)


def test_each_camera_has_its_own_folder(build, record, tmp_path):
    record("out/top")
    record("out/wrist", colors=255 - COLORS)
    recipe = RECIPE.replace("camera", "top").replace(", 'frame2']", "]")
    build(*HAILO, samples="out", recipe=recipe + '\n[inputs.wrist]\nframes = ["frame2"]\nlayout = "nhwc"')
    _, top, wrist, *_ = calibration_set(tmp_path)
    np.testing.assert_allclose(top[1:, 0, 0], COLORS[1:] / 255, atol=1e-6)
    np.testing.assert_allclose(wrist[:, 0, 0], 1 - COLORS / 255, atol=1e-6)


@pytest.mark.parametrize("flags", [HAILO, INT8])
@pytest.mark.parametrize(
    ("episode", "phrase"),
    [
        ({"table": None}, "no actions.csv in 'out/frames' or beside it"),
        ({"actions": ACTIONS[:9]}, "has 9 actions, but 'out/frames' has 40 frames"),
        ({"actions": ACTIONS[:, :5]}, "line 1 has 5 columns"),
    ],
)
def test_a_history_is_never_made_up(build, record, tmp_path, flags, episode, phrase):
    record(**episode)
    assert_says(checks_of(build(*flags, status=1))["calibration"], "fail", "'history'", phrase)
    assert not (tmp_path / "job").exists()


def test_a_table_beside_two_folders_of_frames_is_refused(build, record):
    record("out/left")
    record("out/right")
    check = checks_of(build(*HAILO, samples="out", status=1))["calibration"]
    assert_says(check, "fail", "beside several folders")


def test_an_input_that_the_caller_gives_is_never_made_up(build, record):
    record()
    recipe = tiny.recipe().replace('feed = "history"', 'feed = "tensor"')
    check = checks_of(build(*HAILO, recipe=recipe, status=1))["calibration"]
    assert_says(check, "fail", "'history'", "the caller gives it", ".npz")


def test_raw_actions_in_the_table_are_refused(build, record):
    record()
    assert_says(checks_of(build(*HAILO, recipe=tiny.recipe(), status=1))["ranges"], "fail", "Normalise")


def test_a_float_build_needs_no_table_and_sees_one_arrive(build, record):
    record(table=None)
    assert_says(checks_of(build("-o", "a.assay"))["parity"], "pass", "generated values for 'history'")
    record()
    report = build("-o", "a.assay")
    assert not report["up_to_date"]
    assert "generated" not in checks_of(report)["parity"]["message"]


def test_a_constant_from_an_npy_file(build, record, tmp_path):
    record()
    np.save(tmp_path / "token.npy", tiny.TOKEN.astype(np.float64))
    build("-o", "a.assay")
    assert build("-o", "a.assay", recipe=RECIPE.replace(str(tiny.TOKEN.ravel().tolist()), '"token.npy"'))[
        "up_to_date"
    ]


def test_a_float_build_warns_of_a_table_that_it_cannot_use(build, record):
    record(actions=ACTIONS[:3])
    assert_says(checks_of(build("-o", "a.assay"))["recipe"], "warn", "made up", "actions.csv", "3 actions")


def test_the_table_is_found_beside_the_target_of_a_linked_folder(build, record, tmp_path):
    record()
    (tmp_path / "link").symlink_to("out/frames")
    assert "the history comes from" in checks_of(build(*HAILO, samples="link"))["calibration"]["message"]
