"""Policies whose steps encode only the newest frame."""

import numpy as np
import pytest
from support import json_of, lines_of
from tiny_models import node, noise
from tiny_policies import COLORS, film

CONSTANTS = {
    "filter": noise(4, 3, 1, 1) - 0.5,
    "other": noise(4, 3, 1, 1, seed=1) - 0.5,
    "head": noise(12, 2, seed=2) - 0.5,
    "frames": np.array([3, 3, 8, 8]),
    "row": np.array([1, 12]),
    **{f"index{i}": np.array(i) for i in range(3)},
}
STACKED = ({"images": [1, 3, 3, 8, 8]}, "[inputs.images]")
SEPARATE = (
    {f"frame{i}": [1, 3, 8, 8] for i in range(3)},
    '[inputs.camera]\nframes = ["frame0", "frame1", "frame2"]',
)


def encode(source, target, weights="filter"):
    return [
        node("Conv", [source, weights], [f"{target}1"]),
        node("Tanh", [f"{target}1"], [f"{target}2"]),
        node("GlobalAveragePool", [f"{target}2"], [target]),
    ]


def each(*weights):
    encoders = [one for i in range(3) for one in encode(f"frame{i}", f"code{i}_", weights[i])]
    return [*encoders, node("Concat", ["code0_", "code1_", "code2_"], ["codes"], axis=1)]


FOLD = node("Reshape", ["images", "frames"], ["batch"])
PICK = [node("Gather", ["images", f"index{i}"], [f"frame{i}"], axis=1) for i in range(3)]
CENTER = [node("ReduceMean", ["batch"], ["mean"], axes=[0]), node("Sub", ["batch", "mean"], ["centred"])]


@pytest.mark.parametrize(
    ("camera", "nodes", "status"),
    [
        (STACKED, [FOLD, *encode("batch", "codes")], "pass"),
        (STACKED, [*PICK, *each("filter", "filter", "filter")], "pass"),
        (SEPARATE, each("filter", "filter", "filter"), "pass"),
        (STACKED, [FOLD, *encode("batch", "plain"), node("Atan", ["plain"], ["codes"])], "pass"),
        (SEPARATE, each("filter", "filter", "other"), "skipped"),
        (STACKED, [FOLD, *CENTER, *encode("centred", "codes")], "skipped"),
    ],
    ids=[
        "as a batch",
        "picked from a stack",
        "separate",
        "on mixed stages",
        "with other weights",
        "mixed first",
    ],
)
@pytest.mark.parametrize("backend", ["cpu+onnxruntime", "onnxruntime"])
@pytest.mark.slow
def test_an_episode_equals_the_whole_models_answers(
    assay, save, tmp_path, output, camera, nodes, status, backend
):
    inputs, table = camera
    nodes = [
        *nodes,
        node("Reshape", ["codes", "row"], ["flat"]),
        node("MatMul", ["flat", "head"], ["action"]),
    ]
    used = {name: value for name, value in CONSTANTS.items() if any(name in one.input for one in nodes)}
    (tmp_path / "recipe.toml").write_text(f'task = "policy"\n{table}')
    flags = ["--recipe", tmp_path / "recipe.toml", "--backend", backend, "--json"]
    checks = json_of(assay("build", save(nodes, inputs, {"action": [1, 2]}, used), "-o", output, *flags))[
        "checks"
    ]
    assert next(check["status"] for check in checks if check["name"] == "frames") == status
    assay("verify", output)

    frames = np.broadcast_to((COLORS / 255)[:, :, None, None], (5, 3, 8, 8))
    windows = frames[(np.arange(5)[:, None] + [-2, -1, 0]).clip(0)].astype(np.float32)
    np.savez(
        tmp_path / "in.npz",
        **(
            {"images": windows}
            if len(inputs) == 1
            else dict(zip(inputs, windows.swapaxes(0, 1), strict=True))
        ),
    )
    assay("run", output, tmp_path / "in.npz", "-o", tmp_path / "whole.npz")
    steps = lines_of(assay("run", output, film(tmp_path / "film"), "--json"))
    np.testing.assert_allclose(
        [step["action"] for step in steps], np.load(tmp_path / "whole.npz")["action"], atol=1e-5
    )


def test_a_policy_may_return_each_frames_features_too(assay, save, tmp_path, output):
    nodes = [FOLD, *encode("batch", "codes"), node("Reshape", ["codes", "row"], ["action"])]
    used = {name: CONSTANTS[name] for name in ("filter", "frames", "row")}
    model = save(nodes, STACKED[0], {"action": [1, 12], "codes": [3, 4, 1, 1]}, used)
    (tmp_path / "recipe.toml").write_text(f'task = "policy"\n{STACKED[1]}\n[outputs.action]')
    assay("build", model, "-o", output, "--recipe", tmp_path / "recipe.toml", "--backend", "cpu")
    assert len(lines_of(assay("run", output, film(tmp_path / "film"), "--json"))) == 5
