"""Weights that are too large to carry: seeded noise, times a factor for each row.

Beside a hollow NAME.onnx, NAME.json lists the weights that belong in its external file, NAME.weights.
"""

import json
import math
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor


def noise(seed: int, shape: Sequence[int]) -> Tensor:
    """Uniform within 1. Python's generator, since torch's may differ between its versions."""
    levels = torch.frombuffer(bytearray(random.Random(seed).randbytes(math.prod(shape))), dtype=torch.int8)
    return ((levels.float() + 0.5) / 128).reshape(tuple(shape))


def write_weights(listing: Path, target: Path) -> None:
    with target.open("wb") as file:
        for weight in json.loads(listing.read_text()):
            rows = (
                noise(weight["seed"], weight["shape"]).flatten(1) * torch.tensor(weight["factors"])[:, None]
            )
            kind = getattr(torch, weight["type"])
            content = bytearray(rows.numel() * kind.itemsize)
            torch.frombuffer(content, dtype=kind).copy_(rows.flatten())
            file.write(content)
