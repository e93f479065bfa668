"""Downloads the data files of a Hugging Face model, and never its code."""

# huggingface_hub is not in the environment that lints.

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .errors import Refusal, Unavailable, describe, refusing

PREFIX = "hf:"
SETTINGS = ("config.json", "preprocessor_config.json", "processor_config.json")
# In order of preference. Each is one file, or shards with their index.
_WEIGHTS = (
    ("model.safetensors", "model.safetensors.index.json", "model-*.safetensors"),
    ("pytorch_model.bin", "pytorch_model.bin.index.json", "pytorch_model-*.bin"),
)


def _explain(error: Exception, name: str, revision: str) -> Refusal:
    from huggingface_hub import constants, errors

    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
    if isinstance(cause, errors.GatedRepoError):
        return Refusal(f"'{name}' is gated: accept its terms on the hub, and log in with `hf auth login`")
    if isinstance(cause, errors.RevisionNotFoundError):
        return Refusal(f"'{name}' has no revision '{revision}': give a branch, a tag or a commit after the @")
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return Refusal(
            f"the hub has no model '{name}' at revision '{revision}', or denies access to it (HTTP {status})"
            ": check the name, and for a private model log in with `hf auth login`"
        )
    if constants.HF_HUB_OFFLINE:
        return Unavailable(
            f"'{name}' is not in the cache, and HF_HUB_OFFLINE forbids downloads: unset it, or give the "
            "model's folder"
        )
    return Unavailable(
        f"cannot download '{name}' from {constants.ENDPOINT}: {describe(error)}\n"
        "Check the network, or download the model elsewhere and give its folder."
    )


def _download(source: str, patterns: Sequence[str]) -> Path:
    from huggingface_hub import snapshot_download, utils

    name, has_revision, revision = source.removeprefix(PREFIX).partition("@")
    revision = revision if has_revision else "main"
    try:
        utils.validate_repo_id(name)
        is_well_formed = bool(revision)
    except ValueError:
        is_well_formed = False
    if not is_well_formed:
        raise Refusal(
            f"'{source}' must be hf:OWNER/NAME or hf:OWNER/NAME@REVISION, such as hf:microsoft/resnet-50"
            "; give a model's folder without hf:"
        )
    if not sys.stderr.isatty():
        utils.disable_progress_bars()
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(patterns)))
    except Exception as error:
        raise _explain(error, name, revision) from error


def fetch_files(source: str, patterns: Sequence[str]) -> Path:
    """Returns a folder with those of the model's files that match."""
    return _download(source, patterns) if source.startswith(PREFIX) else Path(source)


def fetch_settings(source: str) -> Path:
    """Returns a folder with the model's config.json. `source` is hf:OWNER/NAME[@REVISION], or that folder."""
    folder = fetch_files(source, SETTINGS)
    if not (folder / "config.json").is_file():
        raise Refusal(
            f"'{source}' has no config.json, so it is no transformers model: if it holds an ONNX file or a "
            "checkpoint, download that file and give its path"
        )
    return folder


def read_config(folder: Path, source: str) -> dict[str, Any]:
    with refusing(f"cannot read the config.json of '{source}'", "Copy the model again."):
        return dict(json.loads((folder / "config.json").read_text("utf-8")))


def fetch_weights(source: str) -> Path:
    """Returns a folder with the model's settings and weights."""
    for patterns in _WEIGHTS:
        folder = fetch_files(source, [*SETTINGS, *patterns])
        if any((folder / name).is_file() for name in patterns[:2]):
            return folder
    raise Refusal(
        f"'{source}' has neither model.safetensors nor pytorch_model.bin: give a model that save_pretrained "
        "wrote, or the path of its ONNX file"
    )
