"""Policies of two joints, which weigh each frame and past action differently, and their loop in NumPy."""

import numpy as np
from support import paint
from tiny_models import floats, node, noise, save

SEEING = noise(9, 2) - 0.5  # For the mean colours of three frames.
REMEMBERING = noise(4, 2, seed=1) - 0.5  # For two actions.

COLORS = np.array([[255, 0, 0], [0, 200, 40], [10, 20, 250], [90, 90, 0], [255, 255, 255]])
EXECUTED = floats([[0.25, -1.5], [1.125, 0.5], [-0.75, 2], [0, 1.25], [0.5, 0.5]])

# For each way to take frames: the inputs, the recipe's table, and the nodes that give the nine mean colours.
CAMERAS = {
    "stacked": (
        {"images": [1, 3, 3, 8, 8]},
        "[inputs.images]",
        [node("ReduceMean", ["images"], ["means"], axes=[3, 4])],
    ),
    "channels": (
        {"images": [1, 9, 8, 8]},
        "[inputs.images]",
        [node("ReduceMean", ["images"], ["means"], axes=[2, 3])],
    ),
    "separate": (
        {name: [1, 8, 8, 3] for name in ("frame2", "frame0", "frame1")},
        '[inputs.camera]\nframes = ["frame0", "frame1", "frame2"]\nlayout = "nhwc"',
        [
            node("Concat", ["frame0", "frame1", "frame2"], ["images"], axis=3),
            node("ReduceMean", ["images"], ["means"], axes=[1, 2]),
        ],
    ),
}


def policy(path, camera="stacked"):
    inputs, _, nodes = CAMERAS[camera]
    nodes = [
        *nodes,
        node("Flatten", ["means"], ["colors"]),
        node("Flatten", ["history"], ["past"]),
        node("MatMul", ["colors", "seeing"], ["seen"]),
        node("Gemm", ["past", "remembering", "seen"], ["action"]),
    ]
    constants = {"seeing": SEEING, "remembering": REMEMBERING}
    return save(path, nodes, inputs | {"history": [1, 2, 2]}, {"action": [1, 2]}, constants)


def recipe(camera="stacked", labels=("shoulder", "elbow"), rest=0, **action):
    lines = ['task = "policy"', f"labels = {list(labels)}", CAMERAS[camera][1]]
    lines += ["[inputs.history]", 'feed = "history"', f"rest = {rest}", "[outputs.action]"]
    return "\n".join(lines + [f"{key} = {value}" for key, value in action.items()])


def film(folder):
    """Numbered from 8, so that alphabetical order would be wrong."""
    for number, color in enumerate(COLORS.tolist(), start=8):
        paint(folder / f"{number}.png", tuple(color), (20, 12))
    return folder


def expected_actions(executed=None, rest=0, mean=0, std=1, low=-np.inf, high=np.inf):
    frames = [COLORS[0]] * 3
    history = [np.zeros(2) + rest] * 2
    actions = []
    for step, color in enumerate(COLORS):
        frames = [*frames[1:], color]
        past = (np.array(history) - mean) / std
        output = np.ravel(frames) / 255 @ SEEING + past.ravel() @ REMEMBERING
        actions.append(np.clip(output * std + mean, low, high))
        history = [history[1], actions[-1] if executed is None else executed[step]]
    return np.array(actions)
