"""A tiny model for each picture task, whose labels a spreadsheet would take for formulas."""

import numpy as np
import tiny_models
from tiny_heads import anchors, halves, planted, ultralytics
from tiny_models import floats, node

NAMES = ("=1+1", '-a, "b"')
BOX_TASKS = ["detect", "instances", "pose", "obb"]
TASKS = [*BOX_TASKS, "classify", "segment", "depth", "embed", "tensor"]

_BOXES = [[32, 32, 32, 16, 0, 0.9], [12, 24, 16, 8, 0.6, 0], [52, 40, 8, 8, 0, 0.4]]


def _head(extras):
    return anchors([box + extra for box, extra in zip(_BOXES, extras, strict=True)], [0] * len(extras[0]))


def _ring_and_dot():
    """Prototypes whose first gives a mask with a hole and a separate part."""
    prototypes = halves()
    prototypes[0, 0] = -1
    prototypes[0, 0, 6:10, 4:9] = 1
    prototypes[0, 0, 7:9, 6] = -1
    prototypes[0, 0, 7, 11] = 1
    prototypes[0, 1] = 1
    return prototypes


_HEADS = {
    "detect": ("detect", {"output0": _head([[], [], []])}),
    "instances": ("segment", {"output0": _head([[1, 0], [0, 1], [0, 1]]), "output1": _ring_and_dot()}),
    "pose": (
        "pose",
        {"output0": _head([[20, 26, 0.9, 44, 38, 0.2], [8, 22, 0.7, 14, 26, 0.6], [50, 38, 1, 54, 42, 1]])},
    ),
    "obb": ("obb", {"output0": _head([[0.3], [0.1], [1.0]])}),
}


def model_for(task, path):
    """Returns the model, and the options that build it."""
    if task in _HEADS:
        theirs, outputs = _HEADS[task]
        return planted(path, outputs, ultralytics(theirs, NAMES, kpt_shape="[2, 3]")), {}
    options = {"recipe": {"task": task}}
    if task == "depth":
        nodes = [node("Conv", ["image", "weights", "bias"], ["depth"], strides=[2, 2])]
        constants = {"weights": np.full((1, 3, 2, 2), 1 / 12, np.float32), "bias": floats([1])}
        return tiny_models.save(
            path, nodes, {"image": [1, 3, 16, 16]}, {"depth": [1, 1, 8, 8]}, constants
        ), options
    if task == "classify":
        options["labels"] = ["@red", "'+green", "deep blue"]
    return (tiny_models.segmenter if task == "segment" else tiny_models.classifier)(path), options
