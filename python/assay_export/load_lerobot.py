"""Loads a policy that LeRobot saved, from its JSON and safetensors files alone."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from . import hub
from .errors import Refusal, quoted, refusing, require
from .lerobot_processors import Processors, read_processors
from .tracing import quietly

_TYPES = ("act", "diffusion")
_FILES = ("config.json", "model*.safetensors", "model.safetensors.index.json", "policy_p*processor*")
# The checkpoint holds the backbone's weights, so there is nothing to download.
_FOR_EXPORT = {"device": "cpu", "use_amp": False, "pretrained_backbone_weights": None}


@dataclass
class SavedPolicy:
    policy: Any  # An ACTPolicy or a DiffusionPolicy.
    processors: Processors


def _policy_folder(source: str) -> str:
    """A training checkpoint keeps the policy in a subfolder, beside the optimiser's state."""
    inner = Path(source) / "pretrained_model"
    return str(inner) if inner.is_dir() and not (Path(source) / "config.json").exists() else source


def is_lerobot_policy(source: str) -> bool:
    """`source` is hf:OWNER/NAME[@REVISION] or a folder."""
    source = _policy_folder(source)
    if (Path(source) / "policy_preprocessor.json").is_file():
        return True
    if source.startswith(hub.PREFIX):
        require("huggingface_hub")
    return {"input_features", "output_features"} <= hub.read_config(hub.fetch_settings(source), source).keys()


def _construct(settings: dict[str, Any], source: str) -> Any:
    is_act = settings["type"] == "act"
    require("lerobot", "safetensors", *["diffusers"] * (not is_act))
    with refusing("cannot import LeRobot", "Name the Python that trained the policy, with --python."):
        import draccus

        if is_act:
            from lerobot.policies.act.modeling_act import ACTPolicy as Policy
        else:
            from lerobot.policies.diffusion.modeling_diffusion import DiffusionPolicy as Policy

    dropped = ("type", "dtype", "compile_model", "trust_remote_code")
    kept = {key: value for key, value in settings.items() if key not in dropped}
    advice = "Correct it, or use the version of LeRobot that saved it, with --python."
    with refusing(f"LeRobot cannot make a policy from the config.json of '{source}'", advice), quietly():
        return Policy(draccus.decode(Policy.config_class, kept | _FOR_EXPORT))


def _weight_files(folder: Path, source: str) -> list[Path]:
    whole = folder / "model.safetensors"
    files = [whole] if whole.is_file() else sorted(folder.glob("model-*-of-*.safetensors"))
    if not files:
        raise Refusal(
            f"'{source}' has no model.safetensors, and pickles are never loaded: save the policy again, with "
            "save_pretrained"
        )
    return files


def _load_weights(policy: Any, files: list[Path], source: str) -> None:
    from safetensors.torch import load_file

    state: dict[str, torch.Tensor] = {}
    for file in files:
        with refusing(f"'{file}' is cut short or damaged", "Copy it again."):
            # torch.compile adds that part to the keys.
            state |= {key.replace("_orig_mod.", ""): value for key, value in load_file(file).items()}
    wanted = policy.state_dict()
    faults = {
        "lack": [key for key in wanted if key not in state],
        "also have": [key for key in state if key not in wanted],
        "have another shape for": [
            key for key in wanted if key in state and state[key].shape != wanted[key].shape
        ],
    }
    if found := [f"they {fault} {quoted(keys, 3)}" for fault, keys in faults.items() if keys]:
        raise Refusal(
            f"the weights of '{source}' do not fit its config.json: {'; '.join(found)}. Take both files from "
            "the same checkpoint"
        )
    policy.load_state_dict(state)


def load_lerobot(source: str) -> SavedPolicy:
    source = _policy_folder(source)
    if not source.startswith(hub.PREFIX) and not (Path(source) / "config.json").is_file():
        raise Refusal(f"the LeRobot policy '{source}' has no config.json: copy its whole folder again")
    settings = hub.read_config(hub.fetch_settings(source), source)
    if settings.get("type") not in _TYPES:
        raise Refusal(
            f"'{source}' is a LeRobot policy of the type '{settings.get('type')}', and only {quoted(_TYPES)} "
            "are supported: give its network to assay.export, with a recipe"
        )
    if settings.get("use_peft"):
        raise Refusal(f"'{source}' is a PEFT adapter: merge it into its base policy, and save that")
    # Importing LeRobot takes seconds, so what can be refused without it is.
    folder = hub.fetch_files(source, _FILES)
    files = _weight_files(folder, source)
    processors = read_processors(folder, source)
    policy = _construct(settings, source)
    _load_weights(policy, files, source)
    return SavedPolicy(policy.eval(), processors)
