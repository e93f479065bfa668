"""Loads a Hugging Face model and its image processor, with transformers' own classes only."""

# transformers is not in the environment that lints.

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from . import hub
from .errors import Refusal, quoted, refusing, require
from .from_timm import load_timm
from .job import Job
from .transformers_tasks import task_of


@contextmanager
def _loading() -> Iterator[None]:
    """Silences transformers' reports, and makes it refuse remote code where it would ask the user."""
    from transformers import dynamic_module_utils, logging

    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    patience = dynamic_module_utils.TIME_OUT_REMOTE_CODE
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    dynamic_module_utils.TIME_OUT_REMOTE_CODE = 0
    try:
        yield
    finally:
        dynamic_module_utils.TIME_OUT_REMOTE_CODE = patience
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()


def _model_class(config: dict[str, Any], source: str) -> Any:
    import transformers

    if not config.get("architectures"):
        raise Refusal(
            f"the config.json of '{source}' names no `architectures`, so its task is unknown: give a "
            "transformers model, as save_pretrained writes it"
        )
    name = str(config["architectures"][0])
    kind = getattr(transformers, name, None)
    if isinstance(kind, type) and issubclass(kind, transformers.PreTrainedModel):
        return kind
    if "auto_map" in config:
        raise Refusal(
            f"'{source}' defines {name} in its own code, which Assay never runs: if you trust that code, "
            "load the model in Python and give it to assay.export"
        )
    raise Refusal(f"'{source}' is a {name}, which transformers {transformers.__version__} lacks: upgrade it")


def _load_processor(folder: Path, source: str) -> Any:
    import transformers

    if not any((folder / name).is_file() for name in hub.SETTINGS[1:]):
        raise Refusal(
            f"'{source}' has no preprocessor_config.json, so its pre-processing is unknown: save its image "
            "processor beside it with save_pretrained, or give --recipe and --size"
        )
    with refusing(f"cannot load the image processor of '{source}'", "Give --recipe and --size instead."):
        return transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)


def _load_model(kind: Any, folder: Path, source: str) -> Any:
    advice = "Its weights must fit its config.json, and be safetensors or a pickle of nothing but tensors."
    with refusing(f"transformers cannot load '{source}'", advice):
        # A config.json may name a kernel on the hub as its attention, which is code too.
        model, found = kind.from_pretrained(
            folder,
            dtype=torch.float32,
            weights_only=True,
            attn_implementation="eager",
            output_loading_info=True,
        )
    # transformers fills missing weights with random numbers.
    missing = sorted(found["missing_keys"])
    if missing and all(key.startswith("pooler.") for key in missing):
        model.pooler = None  # Self-supervised models have none, and their embedding is the class token.
    elif missing:
        raise Refusal(
            f"the weights of '{source}' lack {quoted(missing)}, which a {kind.__name__} needs: check "
            "`architectures` in its config.json, or save the trained model again"
        )
    return model


def load_transformers(source: str, *, has_recipe: bool) -> Job:
    """`source` is hf:OWNER/NAME[@REVISION] or a folder. The job's transform is the image processor."""
    require("transformers", "PIL")
    folder = hub.fetch_settings(source)
    config = hub.read_config(folder, source)
    if "pretrained_cfg" in config and "architecture" in config:
        is_remote = source.startswith(hub.PREFIX)
        return Job(
            load_timm(f"hf-hub:{source.removeprefix(hub.PREFIX)}" if is_remote else f"local-dir:{source}")
        )
    if config.get("quantization_config"):
        raise Refusal(
            f"'{source}' is quantised for PyTorch, which cannot be exported: give the float model, and build "
            "it with --precision int8"
        )
    with _loading():
        kind = _model_class(config, source)
        task_of(kind)  # Refuses before the weights are downloaded.
        processor = None if has_recipe else _load_processor(folder, source)
    folder = hub.fetch_weights(source)
    with _loading():
        return Job(_load_model(kind, folder, source), transform=processor)
