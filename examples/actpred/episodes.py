"""Generated episodes: a robot of 18 joints follows a lamp that changes its colour at every step.

Six joints follow the lamp's red at once, six its green a step late, and six its blue two steps late. All move
only half of the way. So the next action needs each of three frames, and the history.
"""

import torch
from torch import Tensor

JOINTS, FRAMES, HISTORY = 18, 3, 5
REST, SPREAD = 100.0, 40.0  # Raw actions run from 0 to 200. recipe.toml has the same mean and std.


def generate(steps: int, size: int) -> tuple[Tensor, Tensor]:
    """uint8 frames [steps, size, size, 3], and the raw action [steps, 18] that follows each."""
    colors = torch.rand(steps, 3)
    frames = torch.rand(steps, size, size, 3) * 0.25
    for frame, color in zip(frames, colors, strict=True):
        top, left = torch.randint(size // 2, (2,))
        frame[top : top + size // 2, left : left + size // 2] = color
    actions = [torch.full((JOINTS,), REST)]
    for step in range(steps):
        cues = torch.stack([colors[max(step - delay, 0), delay] for delay in range(FRAMES)])
        actions.append((actions[-1] + 200 * cues.repeat_interleave(JOINTS // FRAMES)) / 2)
    return (frames * 255).byte(), torch.stack(actions[1:])


def to_samples(frames: Tensor, actions: Tensor, steps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The images, the history and the target at those steps, as the recipe will make them."""
    window = (steps[:, None] + torch.arange(1 - FRAMES, 1)).clamp(min=0)
    normal = torch.cat([torch.zeros(HISTORY, JOINTS), (actions - REST) / SPREAD])
    history = normal[steps[:, None] + torch.arange(HISTORY)]
    return frames[window].permute(0, 1, 4, 2, 3) / 255, history, normal[steps + HISTORY]
