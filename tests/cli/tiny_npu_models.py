"""Models in the form that an NPU takes, with their recipes and samples."""

import numpy as np
from tiny_models import node, noise, save

TOKEN = (noise(1, 1, 1, 4, seed=3) + 0.5) / 2


def policy(path, frames=3, gains=None, history_gain=1):
    """A token for each frame, one for the history and a learned one, side by side. Frames share weights."""
    names = [f"frame{i}" for i in range(frames)]
    nodes = []
    for name in names:
        nodes += [
            node("Transpose", [name], [f"{name}_planes"], perm=[0, 3, 1, 2]),
            node("Conv", [f"{name}_planes", "seeing"], [f"{name}_seen"]),
            node("Transpose", [f"{name}_seen"], [f"{name}_token"], perm=[0, 2, 3, 1]),
        ]
    nodes += [
        node("MatMul", ["history", "remembering"], ["history_token"]),
        node(
            "Concat", [*(f"{n}_token" for n in names), "history_token", "token"], ["tokens"], "join", axis=3
        ),
        node("MatMul", ["tokens", "deciding"], ["action"], "decide"),
    ]
    deciding = [noise(4, 6, seed=10 + i) - 0.5 for i in range(frames + 2)]
    if gains == "alike":
        deciding[1] = deciding[0] * 1.001
    constants = {
        "seeing": (noise(4, 3, 4, 4) - 0.4) * (1e5 if gains == "collapsed" else 0.2),
        "remembering": (noise(6, 4, seed=1) - 0.5) * history_gain,
        "deciding": np.concatenate(deciding),
    }
    inputs = {name: [1, 4, 4, 3] for name in names} | {"history": [1, 1, 1, 6], "token": [1, 1, 1, 4]}
    return save(path, nodes, inputs, {"action": [1, 1, 1, 6]}, constants)


def recipe(frames=3, action=""):
    return f"""task = "policy"
        [inputs.camera]
        frames = {[f"frame{i}" for i in range(frames)]}
        layout = "nhwc"
        [inputs.history]
        feed = "history"
        [inputs.token]
        feed = "constant"
        value = {TOKEN.ravel().tolist()}
        [outputs.action]
        {action}"""


def samples(frames=3, count=48):
    arrays = {
        f"frame{i}": noise(count, 4, 4, 3, seed=i) * noise(count, 1, 1, 3, seed=50 + i) for i in range(frames)
    }
    return arrays | {"history": noise(count, 1, 1, 6, seed=99) * 2 - 1}


def detector(path):
    """A YOLOv8 head of four classes: boxes and scores from two convolutions of one shape."""
    nodes = [
        node(
            "Conv", ["image", "for_boxes", "centres"], ["raw_boxes"], "--boxes; rm -rf $HOME", strides=[8, 8]
        ),
        node("Conv", ["image", "for_scores"], ["raw_scores"], "/head/scores", strides=[8, 8]),
        node("Mul", ["raw_boxes", "stride"], ["boxes"]),
        node("Sigmoid", ["raw_scores"], ["scores"]),
        node("Concat", ["boxes", "scores"], ["both"], axis=1),
        node("Reshape", ["both", "shape"], ["output"]),
    ]
    constants = {
        "for_boxes": noise(4, 3, 8, 8) / 100,
        "centres": np.float32([2, 2, 1, 1]),
        "for_scores": (noise(4, 3, 8, 8, seed=1) - 0.5) / 4,
        "stride": np.float32(8),
        "shape": np.int64([0, 8, 16]),
    }
    return save(path, nodes, {"image": ["batch", 3, 32, 32]}, {"output": ["batch", 8, 16]}, constants)
