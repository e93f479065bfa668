"""LeRobot's Diffusion policy as a function of its observations and of all its random draws.

The answers are recorded from LeRobot's own sampling loop. The export traces the encoder and one denoising
step, and repeats that step's nodes, since tracing 100 steps would take 100 times as long.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from . import tracing
from .calling import Tensors
from .unrolling import Loop, unroll

NOISE = "noise"
_SAMPLE, _TIMESTEP, _DRAW = "sample", "timestep", "draw"


def _timesteps(policy: Any) -> list[int]:
    scheduler = policy.diffusion.noise_scheduler
    scheduler.set_timesteps(policy.diffusion.num_inference_steps)
    return [int(timestep) for timestep in scheduler.timesteps]


def _adds_noise(policy: Any) -> bool:
    return bool(policy.config.noise_scheduler_type == "DDPM")


def noise_shape(policy: Any) -> tuple[int, int, int]:
    """[draws, horizon, joints]: the starting sample, and what DDPM adds after each step but the last."""
    draws = len(_timesteps(policy)) if _adds_noise(policy) else 1
    return draws, policy.config.horizon, policy.config.action_feature.shape[0]


class Sampler(nn.Module):
    """Takes the observations and then the noise. Returns the whole horizon, with its rows in the past."""

    def __init__(self, policy: Any, to_batch: nn.Module) -> None:
        super().__init__()
        self.policy = policy
        self.to_batch = to_batch

    def encode(self, observations: Sequence[Tensor]) -> Tensor:
        batch = self.to_batch(observations)
        if cameras := self.policy.config.image_features:
            batch["observation.images"] = torch.stack([batch[camera] for camera in cameras], dim=2)
        return self.policy.diffusion._prepare_global_conditioning(batch)

    def forward(self, *inputs: Tensor) -> Tensor:
        start, *draws = inputs[-1].unbind(1)
        # The scheduler takes no noise as an argument.
        with mock.patch("diffusers.schedulers.scheduling_ddpm.randn_tensor", side_effect=draws):
            return self.policy.diffusion.conditional_sample(len(start), self.encode(inputs[:-1]), noise=start)


def _factors(policy: Any) -> Tensors:
    """Returns the schedule: for each of _Step's scalars, its value at every step."""
    scheduler, timesteps = policy.diffusion.noise_scheduler, _timesteps(policy)
    # The share of the signal's variance before and after each step. All is float32, as in the scheduler.
    before = scheduler.alphas_cumprod[timesteps]
    after = torch.cat([before[1:], torch.ones(1)])
    factors = {"signal_level": before**0.5, "noise_level": (1 - before) ** 0.5}
    if not _adds_noise(policy):
        return factors | {"clean_weight": after**0.5, "noisy_weight": (1 - after) ** 0.5}
    alpha = before / after
    return factors | {
        "clean_weight": after**0.5 * (1 - alpha) / (1 - before),
        "noisy_weight": alpha**0.5 * (1 - after) / (1 - before),
        "draw_weight": ((1 - after) / (1 - before) * (1 - alpha)) ** 0.5,
    }


class _Step(nn.Module):
    """The encoder and one step: equation 7 of the DDPM paper, or equation 12 of DDIM's with a sigma of 0."""

    def __init__(self, sampler: Sampler, names: Sequence[str]) -> None:
        super().__init__()
        self.sampler = sampler
        self.names = list(names)  # Of the inputs that follow the observations.

    def forward(self, *inputs: Tensor) -> Tensor:
        policy, count = self.sampler.policy, len(self.names)
        given = dict(zip(self.names, inputs[-count:], strict=True))
        sample, condition = given[_SAMPLE], self.sampler.encode(inputs[:-count])
        predicted = policy.diffusion.unet(sample, given[_TIMESTEP], global_cond=condition)
        if policy.config.prediction_type == "epsilon":
            clean, noise = (sample - given["noise_level"] * predicted) / given["signal_level"], predicted
        else:
            clean, noise = predicted, (sample - given["signal_level"] * predicted) / given["noise_level"]
        if policy.config.clip_sample:
            clean = clean.clamp(-policy.config.clip_sample_range, policy.config.clip_sample_range)
        if not _adds_noise(policy):
            return given["clean_weight"] * clean + given["noisy_weight"] * noise
        mean = given["clean_weight"] * clean + given["noisy_weight"] * sample
        return mean + given["draw_weight"] * given[_DRAW]


class _ResizeByMatrices(nn.Module):
    """torchvision's antialiased resize, which few back ends have, as two matrix multiplications."""

    def __init__(self, resize: Any, height: int, width: int) -> None:
        super().__init__()

        def matrix(length: int, resized: int) -> Tensor:
            return type(resize)((length, resized))(torch.eye(length)[None])[0]

        self.register_buffer("down", matrix(height, resize.size[0]).T.contiguous())
        self.register_buffer("across", matrix(width, resize.size[1]))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.down @ (pictures @ self.across)


def trace_sampler(sampler: Sampler, example: Tensors, output: str, opset: int, path: Path) -> None:
    """Writes the unrolled model. It changes the policy's encoders, so record its answers first."""
    policy = sampler.policy
    for encoder in list(policy.modules()):
        if getattr(encoder, "resize", None) is not None:
            _, height, width = next(iter(policy.config.image_features.values())).shape
            encoder.resize = _ResizeByMatrices(encoder.resize, height, width)

    start = example[NOISE][:, 0]
    timesteps = torch.tensor(_timesteps(policy), dtype=torch.float32)
    schedule = {name: values[:, None] for name, values in _factors(policy).items()}
    schedule[_TIMESTEP] = timesteps[:, None].repeat(1, len(start))
    own = {_SAMPLE: start} | {name: values[0] for name, values in schedule.items()}
    # The last step's draw has a weight of 0, so any row will do for it.
    rows = {_DRAW: [*range(1, len(timesteps)), 0]} if _adds_noise(policy) else {}
    own |= dict.fromkeys(rows, start)
    observations = {name: value for name, value in example.items() if name != NOISE}
    tracing.trace(_Step(sampler, list(own)), observations | own, set(), [output], opset, path)
    constants = {name: values.numpy() for name, values in schedule.items()}
    unroll(path, Loop(len(timesteps), _SAMPLE, NOISE, tuple(example[NOISE].shape), constants, rows))
