"""Reads a LeRobot policy's saved processors as data: LeRobot's own loader imports the classes they name."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import Refusal, quoted, refusing, require

Values = NDArray[np.float64]

_WITHOUT_EFFECT = ("to_batch_processor", "device_processor")
_RENAME = "rename_observations_processor"
# The two statistics of each mode. All but MEAN_STD map them to -1 and 1.
_STATISTICS = {
    "MEAN_STD": ("mean", "std"),
    "MIN_MAX": ("min", "max"),
    "QUANTILES": ("q01", "q99"),
    "QUANTILE10": ("q10", "q90"),
}


@dataclass
class Scaling:
    """LeRobot's normalised value is (raw - mean) / std + remainder.

    A recipe's mean is a float32, which cannot hold the middle of a very narrow range. The remainder is what
    that rounding loses: -1 for a joint that never moved, and next to nothing for most.
    """

    mean: Values
    std: Values
    remainder: Values


@dataclass
class Normalizer:
    file: Path
    settings: dict[str, Any]
    statistics: dict[str, Values]  # By FEATURE.STATISTIC.

    def _mode(self, feature: str) -> str:
        only = self.settings.get("normalize_observation_keys")
        listed = self.settings["features"].get(feature)
        if listed is None or (only is not None and feature != "action" and feature not in only):
            return "IDENTITY"
        return str(self.settings["norm_map"].get(listed["type"], "IDENTITY"))

    def _values(self, key: str, count: int) -> Values:
        values = self.statistics.get(key)
        if values is None:
            raise Refusal(f"the statistics of '{self.file}' lack '{key}': save the processors again")
        if values.size not in (1, count) or not np.isfinite(values).all():
            raise Refusal(
                f"the statistic '{key}' of '{self.file}' must be {count} finite numbers, but is "
                f"{values.ravel()[:8].tolist()}: save the processors with the training data's statistics"
            )
        return np.broadcast_to(values.ravel(), count)

    def scaling(self, feature: str, count: int, *, is_input: bool) -> Scaling | None:
        """Returns None for a feature that LeRobot leaves as it is. It has `count` joints or channels."""
        mode = self._mode(feature)
        if mode == "IDENTITY":
            return None
        if mode not in _STATISTICS:
            raise Refusal(f"'{self.file}' normalises by {mode}, and only {quoted(_STATISTICS)} are supported")
        if not any(key.rpartition(".")[0] == feature for key in self.statistics):
            print(
                f"warning: '{self.file}' has no statistics for '{feature}', so it is not normalised, as in "
                "LeRobot",
                file=sys.stderr,
            )
            return None
        first, second = (self._values(f"{feature}.{name}", count) for name in _STATISTICS[mode])
        epsilon = float(self.settings.get("eps", 1e-8))
        spread = second if mode == "MEAN_STD" else second - first
        if (spread < 0).any():
            raise Refusal(
                f"the statistics of '{feature}' in '{self.file}' have a negative spread: save the processors "
                "with the training data's statistics"
            )
        if is_input and (spread == 0).any():
            print(
                f"warning: '{feature}' never changed in training at {np.flatnonzero(spread == 0).tolist()}. "
                f"LeRobot divides any change there by {epsilon:g}, and so will the engine",
                file=sys.stderr,
            )
        if mode == "MEAN_STD":
            return Scaling(first, spread + epsilon * is_input, np.zeros(count))
        std = np.where(spread == 0, epsilon, spread) / 2
        mean = (first + std).astype(np.float32).astype(np.float64)
        return Scaling(mean, std, (mean - first) / std - 1)


@dataclass
class Processors:
    inputs: Normalizer | None
    outputs: Normalizer | None
    robot_names: dict[str, str]  # The robot's name for each feature that is renamed for the policy.


def _normalizer(file: Path, step: dict[str, Any]) -> Normalizer:
    require("safetensors")
    from safetensors.torch import load_file

    with refusing(f"cannot read the statistics that '{file}' names", "Copy the policy's whole folder again."):
        settings = dict(step["config"])
        settings |= {key: dict(settings[key]) for key in ("features", "norm_map")}
        state = load_file(file.with_name(step["state_file"])) if step.get("state_file") else {}
    return Normalizer(file, settings, {key: value.float().double().numpy() for key, value in state.items()})


def _read_steps(file: Path, supported: tuple[str, ...], source: str) -> dict[str, dict[str, Any]]:
    """Returns the steps that change anything, by name. They must come in the order of `supported`."""
    if not file.is_file():
        raise Refusal(
            f"'{source}' has no {file.name}, so its normalisation is unknown: save its processors beside it. "
            "For a policy from before LeRobot had them, run "
            "`python -m lerobot.processor.migrate_policy_normalization`"
        )
    with refusing(f"cannot read '{file}'", "Copy the policy's whole folder again."):
        listed = json.loads(file.read_text("utf-8"))["steps"]
        steps = [(str(step.get("registry_name") or step["class"]), step) for step in listed]
    steps = [(name, step) for name, step in steps if name not in _WITHOUT_EFFECT]
    names = [name for name, _ in steps]
    if names != [name for name in supported if name in names]:
        raise Refusal(
            f"'{file}' has the steps {quoted(names)}, but a recipe can express only {quoted(supported)}, "
            "once and in that order: take the others out, and do their work in the caller"
        )
    return dict(steps)


def read_processors(folder: Path, source: str) -> Processors:
    before, after = folder / "policy_preprocessor.json", folder / "policy_postprocessor.json"
    steps = _read_steps(before, (_RENAME, "normalizer_processor"), source)
    steps |= _read_steps(after, ("unnormalizer_processor",), source)
    renamed = steps.get(_RENAME, {}).get("config", {}).get("rename_map", {})
    inputs, outputs = steps.get("normalizer_processor"), steps.get("unnormalizer_processor")
    return Processors(
        _normalizer(before, inputs) if inputs else None,
        _normalizer(after, outputs) if outputs else None,
        {feature: name for name, feature in renamed.items()},
    )
