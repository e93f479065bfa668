"""Exports a LeRobot ACT or Diffusion policy, with its statistics and chunk settings as the recipe."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from . import calling, runs, tracing
from .calling import Tensors
from .errors import Refusal, refusing
from .evidence import write_evidence
from .job import Job
from .lerobot_diffusion import NOISE, Sampler, noise_shape, trace_sampler
from .lerobot_processors import Scaling
from .load_lerobot import SavedPolicy

_ACTION = "action"
_NEGLIGIBLE = 1e-5  # Of a normalised value.


class _Batch(nn.Module):
    """Turns the model's inputs, in order, into the batch that LeRobot's policy takes."""

    def __init__(self, scalings: dict[str, Scaling | None]) -> None:
        super().__init__()
        self.features = list(scalings)
        self.remainders = {
            feature: scaling.remainder.tolist()
            for feature, scaling in scalings.items()
            if scaling is not None and np.abs(scaling.remainder).max() > _NEGLIGIBLE
        }

    def forward(self, inputs: Sequence[Tensor]) -> Tensors:
        batch = dict(zip(self.features, inputs, strict=True))
        for feature, remainder in self.remainders.items():
            is_picture = batch[feature].ndim > 3
            batch[feature] = batch[feature] + torch.tensor(remainder).reshape(-1, *[1, 1] * is_picture)
        return batch


class _ActChunk(nn.Module):
    def __init__(self, policy: Any, to_batch: _Batch) -> None:
        super().__init__()
        self.policy = policy
        self.to_batch = to_batch

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.policy.predict_action_chunk(self.to_batch(inputs))


def _shapes(config: Any) -> dict[str, tuple[int, ...]]:
    """Returns one step's shape of each feature that the policy reads. A configuration may list more."""
    read = config.image_features | {
        "observation.state": config.robot_state_feature,
        "observation.environment_state": config.env_state_feature,
    }
    return {name: tuple(feature.shape) for name, feature in read.items() if feature is not None}


def _scaling_keys(scaling: Scaling | None) -> dict[str, Any]:
    return {} if scaling is None else {"mean": scaling.mean, "std": scaling.std}


def _input_table(config: Any, feature: str, scaling: Scaling | None) -> dict[str, Any]:
    if feature in config.image_features:
        return _scaling_keys(scaling)
    window = {"steps": config.n_obs_steps} if config.n_obs_steps > 1 else {}
    return {"feed": "tensor"} | window | _scaling_keys(scaling)


def _action_table(saved: SavedPolicy) -> dict[str, Any]:
    config, normalizer = saved.policy.config, saved.processors.outputs
    joints = config.action_feature.shape[0]
    table = _scaling_keys(normalizer.scaling(_ACTION, joints, is_input=False) if normalizer else None)
    if config.type == "diffusion":
        past = config.n_obs_steps - 1
        return table | {"skip": past, "execute": min(config.n_action_steps, config.horizon - past)}
    if config.temporal_ensemble_coeff is not None:
        return table | {"ensemble": float(config.temporal_ensemble_coeff)}
    return table | {"execute": config.n_action_steps}


def draft_lerobot(job: Job, path: Path) -> None:
    """The job's model is a SavedPolicy."""
    if job.size or job.output_names:
        raise Refusal(
            "a LeRobot policy has its own picture sizes and names: leave out --size and --output-name"
        )
    saved: SavedPolicy = job.model
    config, normalizer = saved.policy.config, saved.processors.inputs
    shapes = _shapes(config)
    names = {feature: saved.processors.robot_names.get(feature, feature) for feature in shapes}
    scalings = {
        feature: normalizer.scaling(feature, shape[0], is_input=True) if normalizer else None
        for feature, shape in shapes.items()
    }
    tables = {names[feature]: _input_table(config, feature, scalings[feature]) for feature in shapes}

    is_diffusion = config.type == "diffusion"
    window = [config.n_obs_steps] * is_diffusion
    inputs = {names[feature]: (*window, *shape) for feature, shape in shapes.items()}
    model = (Sampler if is_diffusion else _ActChunk)(saved.policy, _Batch(scalings))
    if is_diffusion:
        inputs[NOISE], tables[NOISE] = noise_shape(saved.policy), {"feed": "noise"}
    job.recipe = {"task": "policy", "inputs": tables, "outputs": {_ACTION: _action_table(saved)}}

    # A control loop runs one robot, and a fixed batch keeps shape arithmetic out of the unrolled graph.
    random = torch.Generator().manual_seed(0)
    example = {
        name: torch.randn(job.fixed_batch or 1, *shape, generator=random) for name, shape in inputs.items()
    }
    opset = job.opset or tracing.DEFAULT_OPSET
    flat = calling.Flat(model, list(example))
    with calling.evaluating(flat):
        with refusing("LeRobot cannot run the policy", "Check the features in its config.json."):
            recorded = runs.record_runs(runs.as_function(flat, [_ACTION]), example, dynamic=False)
        write_evidence(job, recorded, path.parent)
        if isinstance(model, Sampler):
            trace_sampler(model, example, _ACTION, opset, path)
        else:
            tracing.trace(flat, example, set(), [_ACTION], opset, path)
    tracing.check_interface(path, example, set(), opset)
