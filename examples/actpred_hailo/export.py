#!/usr/bin/env python3
"""Export what ../actpred/train.py left in a folder, as npu.onnx with its recipe, and npu_samples.npz."""

import argparse
import sys
import tomllib
from pathlib import Path

import assay
import numpy as np
import torch

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "actpred"))

from episodes import generate, to_samples  # noqa: E402
from npu_policy import NpuPolicy  # noqa: E402
from policy import from_checkpoint  # noqa: E402

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--samples", type=int, default=1024)
arguments = parser.parse_args()

checkpoint = torch.load(arguments.folder / "policy.pth", weights_only=True)
policy = from_checkpoint(checkpoint)[0].eval().requires_grad_(False)
torch.manual_seed(1)
images, history, _ = to_samples(
    *generate(arguments.samples, checkpoint["config"]["size"]), torch.arange(arguments.samples)
)
inputs = {f"frame{i}": images[:, i].permute(0, 2, 3, 1) for i in range(3)}
inputs["action_history"] = history[:, None]
token = policy.pred_token.detach()[None]

expected = policy(images, history)[:, None, None]
actual = NpuPolicy(policy)(**inputs, pred_token=token.expand(len(history), -1, -1, -1))
torch.testing.assert_close(actual, expected, rtol=0, atol=1e-4)
print(f"the rewritten policy is within {(actual - expected).abs().max():.1e} of the trained one")

recipe = tomllib.loads((HERE / "recipe.toml").read_text())
recipe["inputs"]["pred_token"]["value"] = token.flatten().tolist()
assay.export(
    NpuPolicy(policy),
    {name: rows[-1:].contiguous() for name, rows in inputs.items()} | {"pred_token": token},
    arguments.folder / "npu.onnx",
    output_names="predicted_action",
    dynamic=False,
    recipe=recipe,
)
np.savez(arguments.folder / "npu_samples.npz", **inputs, predicted_action=expected)
