#!/usr/bin/env python3
"""Train the policy on generated episodes. Writes policy.pth, and a new episode to try it on."""

import argparse
from pathlib import Path

import numpy as np
import torch
from episodes import SPREAD, generate, to_samples
from PIL import Image
from policy import ActionPolicy
from tqdm import trange

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--steps", type=int, default=400)
parser.add_argument("--size", type=int, default=64, help="of a frame's side")
arguments = parser.parse_args()

torch.manual_seed(0)
model = ActionPolicy()
optimizer = torch.optim.AdamW(model.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, arguments.steps)
for _ in trange(arguments.steps, leave=False):
    images, history, target = to_samples(*generate(48, arguments.size), torch.randperm(48)[:24])
    loss = torch.nn.functional.mse_loss(model(images, history), target)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()

frames, actions = generate(32, arguments.size)
images, history, target = to_samples(frames, actions, torch.arange(32))
with torch.no_grad():
    predicted = model.eval()(images, history)
print(f"mean error on a new episode: {(predicted - target).abs().mean() * SPREAD:.1f} of 200")

(arguments.folder / "frames").mkdir(parents=True, exist_ok=True)
torch.save(
    {"config": {"size": arguments.size}, "model_state_dict": model.state_dict()},
    arguments.folder / "policy.pth",
)
for step, frame in enumerate(frames):
    Image.fromarray(frame.numpy()).save(arguments.folder / f"frames/{step}.png")
np.savetxt(arguments.folder / "actions.csv", actions, "%.6f", ",")
np.savez(arguments.folder / "samples.npz", images=images, action_history=history, predicted_action=predicted)
