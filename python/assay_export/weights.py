"""Reading a checkpoint without running any code from it, and loading it strictly."""

from __future__ import annotations

import argparse
import collections
import datetime
import pickle
import re
import sys
import types
import zipfile
from collections.abc import Mapping
from pathlib import Path, PosixPath
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .errors import Refusal, describe, quoted, require

_STATE_KEYS = ("model_state_dict", "state_dict", "model", "model_state", "net", "weights")


def _plain_data() -> list[Any]:
    """Returns the types, safe to unpickle, that training scripts often save beside the weights."""
    rebuilders = [np.zeros(1).__reduce__()[0], np.float64(0).__reduce__()[0]]
    types_of_elements = {type(np.dtype(code)) for code in "?bBhHiIlLefdU"}
    builtin = [list, dict, int, float, collections.defaultdict]
    settings = [argparse.Namespace, types.SimpleNamespace, PosixPath, torch.torch_version.TorchVersion]
    times = [datetime.datetime, datetime.date, datetime.timedelta]
    return [*builtin, *settings, *times, np.ndarray, np.dtype, *rebuilders, *types_of_elements]


def pickled_modules(path: Path) -> set[str]:
    """Returns the top-level packages that the file's pickle refers to, without unpickling it."""
    if not zipfile.is_zipfile(path):
        return set()
    with zipfile.ZipFile(path) as archive:
        data = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("/data.pkl"))
    return {name.decode() for name in re.findall(rb"c([a-z_]+)\.[\w.]+\n\w+\n", data)}


def read_checkpoint(path: Path) -> Any:
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
    if is_safetensors:
        require("safetensors")
    try:
        if is_safetensors:
            from safetensors.torch import load_file

            return load_file(path)
        with torch.serialization.safe_globals(_plain_data()):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        named = re.search(r"GLOBAL (\S+)", str(error))
        if named is None:
            raise Refusal(
                f"PyTorch's safe loader cannot read '{path}': save it again, with the default pickle protocol"
            ) from error
        raise Refusal(
            f"'{path}' holds pickled code ({named[1]}), which is never loaded, since it could do anything. "
            "Save model.state_dict() instead, or load the file yourself and call assay.export"
        ) from error
    except Exception as error:
        raise Refusal(
            f"'{path}' is cut short, damaged or not a checkpoint: {describe(error)}\nCopy or save it again."
        ) from error


def _is_state(value: Any) -> bool:
    """True for a mapping of mostly tensors: some scripts add other entries to the state dict."""
    return isinstance(value, Mapping) and 2 * sum(isinstance(one, Tensor) for one in value.values()) > len(
        value
    )


def _state_in(checkpoint: Any) -> dict[str, Tensor]:
    entries = checkpoint if isinstance(checkpoint, Mapping) else {}
    inner = [key for key, value in entries.items() if _is_state(value)]
    key = next((key for key in _STATE_KEYS if key in inner), inner[0] if len(inner) == 1 else None)
    if key is None and not _is_state(checkpoint):
        raise Refusal(
            f"cannot tell where the weights are among the checkpoint's keys, {quoted(entries) or 'none'}: "
            "pick them in a --factory"
        )
    if len(inner) > 1:
        print(f"warning: the checkpoint has the weights {quoted(inner)}: using '{key}'", file=sys.stderr)
    state = checkpoint if key is None else checkpoint[key]
    return {name: value for name, value in state.items() if isinstance(value, Tensor)}


def _likely_prefix(longer: list[str], shorter: list[str]) -> str | None:
    wanted = set(shorter)
    prefixes = collections.Counter(
        key[: dot.end()] for key in longer for dot in re.finditer(r"\.", key) if key[dot.end() :] in wanted
    )
    return next((prefix for prefix, count in prefixes.most_common(1) if 2 * count > len(shorter)), None)


def explain_keys(missing: list[str], unexpected: list[str]) -> str:
    lines = ["the checkpoint does not fit the model."]
    if missing:
        lines.append(f"It lacks {quoted(missing)}.")
    if unexpected:
        lines.append(f"The model has no {quoted(unexpected)}.")
    if prefix := _likely_prefix(unexpected, missing):
        lines.append(f"Its keys have the prefix '{prefix}', as a wrapper adds: give --strip-prefix {prefix}")
    elif prefix := _likely_prefix(missing, unexpected):
        lines.append(
            f"The model's keys have the prefix '{prefix}', so it wraps the saved model: "
            "name the inner model's class."
        )
    else:
        lines.append("Name the class that it was trained with, and the same --model-args.")
    return "\n".join(lines)


def strip_prefix(checkpoint: Any, prefix: str) -> Any:
    if not prefix or not isinstance(checkpoint, Mapping):
        return checkpoint
    prefix = prefix.removesuffix(".") + "."
    return {
        key.removeprefix(prefix) if isinstance(value, Tensor) else key: strip_prefix(value, prefix)
        if _is_state(value)
        else value
        for key, value in checkpoint.items()
    }


def load_strictly(model: nn.Module, checkpoint: Any) -> None:
    state, wanted = _state_in(checkpoint), model.state_dict()
    for key in state.keys() & wanted.keys():
        if not nn.parameter.is_lazy(wanted[key]) and state[key].shape != wanted[key].shape:
            raise Refusal(
                f"'{key}' is {list(state[key].shape)} in the checkpoint, but "
                f"{list(wanted[key].shape)} in the model: "
                "was it made with other --model-args?"
            )
    missing, unexpected = model.load_state_dict(state, strict=False)
    if missing or unexpected:
        raise Refusal(explain_keys(missing, unexpected))


def _tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, Mapping | list | tuple):
        return [
            one
            for item in (value.values() if isinstance(value, Mapping) else value)
            for one in _tensors_in(item)
        ]
    return [value] if isinstance(value, Tensor) else []


def require_loaded(model: nn.Module, checkpoint: Any) -> None:
    """Refuses a model whose factory loaded only some weights. If it loaded none, loads them all."""
    saved = collections.defaultdict(list)
    for tensor in _tensors_in(checkpoint):
        saved[tensor.shape].append(tensor)
    # Of the buffers, only batch-norm statistics count. Others may be a wrapper's constants.
    statistics = {
        name: value for name, value in model.named_buffers() if name.endswith(("running_mean", "running_var"))
    }
    weights = {
        name: value.detach().cpu() for name, value in (dict(model.named_parameters()) | statistics).items()
    }
    strays = [
        name
        for name, value in weights.items()
        if not any(torch.equal(value, one.to(value.dtype)) for one in saved[value.shape])
    ]
    # Norms and biases start as constants, which a checkpoint may hold too by chance.
    if all(name in strays for name, value in weights.items() if value.ndim > 1) and strays:
        load_strictly(model, checkpoint)
    elif strays:
        raise Refusal(
            f"the factory's model has weights that are not in the checkpoint: {quoted(strays)}"
            ". Load all of them, with strict=True"
        )
