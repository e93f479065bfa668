"""examples/walk, beside the same robots on ONNX Runtime with a loop in NumPy."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnxruntime import InferenceSession

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/walk"
sys.path.append(str(EXAMPLE))

from robots import ROBOTS, simulate  # noqa: E402


def walk(*arguments):
    command = [sys.executable, EXAMPLE / "walk.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def by_hand(robot, session):
    order = np.arange(12) if robot == "g1" else np.array([3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8])
    rest, action, history = np.array(ROBOTS[robot].rest), np.zeros(12), np.zeros((6, 45), "f")
    memory = {name: np.zeros((1, 1, 64), "f") for name in ("h_in", "c_in")}

    def step(seen):
        body = [0.25 * seen["angular_velocity"], seen["gravity"]]
        body.insert(2 if robot == "g1" else 0, seen["command"] * [2, 2, 0.25])
        joints = [(seen["joint_angles"] - rest)[order], 0.05 * seen["joint_speeds"][order], action]
        flat = np.concatenate([*body, *joints, seen.get("phase", [])], dtype="f")
        if robot == "g1":
            action[:], memory["h_in"], memory["c_in"] = session.run(None, {"obs": flat[None], **memory})
        else:
            history[:] = np.vstack([flat, history[:-1]])
            action[:] = session.run(None, {"obs_history": history.reshape(1, -1)})[0]
        return rest + 0.25 * action[order]

    return step


@pytest.mark.parametrize(
    ("robot", "folder", "file"),
    [("g1", "g1_lstm", "policy.onnx"), ("g1", "g1_lstm", "motion.pt"), ("go1", "go1_history", "policy.onnx")],
)
def test_it_walks_as_far_as_on_onnx_runtime(shared_data, tmp_path, robot, folder, file):
    policy, scene = (shared_data / "policies" / folder / name for name in ("policy.onnx", "scene.xml"))
    *_, data = simulate(ROBOTS[robot], scene, by_hand(robot, InferenceSession(policy)))
    result = walk(robot, policy.with_name(file), scene, "--picture", tmp_path / "walk.png")
    assert result.returncode == 0, result.stderr
    assert data.qpos[0] > 4
    assert float(re.findall(r"walked (\S+) m", result.stdout)[0]) == pytest.approx(data.qpos[0], abs=0.1)
    assert (tmp_path / "walk.png").is_file()


def test_without_the_files_it_says_where_they_are():
    assert "unitree_rl_gym" in walk("g1").stderr
