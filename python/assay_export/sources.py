"""Loads the model and the example inputs that the arguments of `assay export` name."""

from __future__ import annotations

import argparse
import importlib
import json
import re
import sys
import zipfile
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

import torch

from . import calling, hub, weights
from .errors import Refusal, describe, refusing
from .from_timm import load_timm
from .from_ultralytics import load_ultralytics
from .job import Job
from .load_lerobot import is_lerobot_policy, load_lerobot
from .load_transformers import load_transformers
from .tracing import DEFAULT_OPSET


def _find(reference: str) -> Callable[..., Any]:
    """Imports 'some/file.py:name', or 'package.module:name' from the current folder or the environment."""
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise Refusal(f"'{reference}' must be MODULE:NAME, such as model:UNet or nets/model.py:UNet")
    if module.endswith(".py"):
        if not Path(module).is_file():
            raise Refusal(f"'{module}' does not exist: give the path of the file that defines the model")
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    advice = "Run from the folder that holds it, or name the Python that has it with --python."
    with refusing(f"cannot import '{reference}' from {Path.cwd()}", advice):
        found = attrgetter(name)(importlib.import_module(module))
    return found  # type: ignore[no-any-return]


def _example(inputs: list[str]) -> calling.Tensors | None:
    example = {}
    random = torch.Generator().manual_seed(0)
    for text in inputs:
        match = re.fullmatch(r"(.+)=([1-9]\d*(?:[x,][1-9]\d*)*)(?::(\w+))?", text)
        dtype = getattr(torch, match[3] or "float32", None) if match else None
        if not match or not isinstance(dtype, torch.dtype):
            raise Refusal(
                f"--input must be like images=1x3x224x224, or pixels=1x224x224x3:uint8, not '{text}'"
            )
        if match[1] in example:
            raise Refusal(f"--input names '{match[1]}' twice: give each input once")
        span = 1 if dtype.is_floating_point else 256 if dtype == torch.uint8 else 2
        values = torch.rand([int(length) for length in re.split("[x,]", match[2])], generator=random) * span
        example[match[1]] = (values if dtype.is_floating_point else values.floor()).to(dtype)
    return example or None


def _construct(reference: str, arguments: str | None) -> Any:
    try:
        values = json.loads(arguments or "{}")
    except ValueError as error:
        raise Refusal(f"""--model-args must be JSON, such as '{{"classes": 2}}': {error}""") from error
    if not isinstance(values, dict | list):
        raise Refusal("--model-args must be a JSON object, or a list")
    make = _find(reference)
    advice = "Give the arguments that its constructor takes."
    with refusing(f"cannot make {reference} with --model-args {json.dumps(values)}", advice):
        return make(**values) if isinstance(values, dict) else make(*values)


def _from_factory(reference: str, checkpoint: Any) -> Job:
    factory = _find(reference)
    try:
        made = factory(checkpoint)
    except Exception as error:
        listed = [
            re.search(rf"{kind} key\(s\) in state_dict: (.*)", str(error))
            for kind in ("Missing", "Unexpected")
        ]
        missing, unexpected = (re.findall(r'"(.*?)"', found[1]) if found else [] for found in listed)
        cause = f"{describe(error)}\nIt must take the loaded checkpoint, and return the model."
        if missing or unexpected:
            cause = weights.explain_keys(missing, unexpected)
        raise Refusal(f"the factory {reference} failed: {cause}") from error
    model, example = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    weights.require_loaded(calling.unwrap(model), checkpoint)
    return Job(model, example)


def _load(path: Path, load: Callable[[BinaryIO], Any]) -> Any:
    advice = "Copy it again, or use the Python that saved it, with --python."
    with refusing(f"PyTorch cannot load '{path}'", advice), path.open("rb") as file:
        return load(file)


def _from_program(path: Path, opset: int | None) -> Job:
    if opset and opset < DEFAULT_OPSET:
        raise Refusal(f"a .pt2 file needs opset {DEFAULT_OPSET} or later: leave out --opset")
    program = _load(path, torch.export.load)
    if program.example_inputs is None:
        raise Refusal(
            f"'{path}' was saved without its example inputs: save it again, as torch.export.export made it"
        )
    arguments, keywords = program.example_inputs
    names = program.graph_signature.user_inputs
    example = dict(zip(names, [*arguments, *keywords.values()], strict=False))
    first = next(node.meta["val"] for node in program.graph.nodes if node.name == names[0])
    is_dynamic = first.ndim > 0 and not isinstance(first.shape[0], int)
    if not is_dynamic:
        print(f"warning: '{path}' fixes its batch, so the export does too", file=sys.stderr)
    return Job(program.module(), example, program=program, fixed_batch=None if is_dynamic else 0)


def _members(path: Path) -> set[str]:
    if not zipfile.is_zipfile(path):
        return set()
    with zipfile.ZipFile(path) as archive:
        return {name.rpartition("/")[2] for name in archive.namelist()}


def _from_state(path: Path, request: argparse.Namespace) -> Job:
    checkpoint = weights.strip_prefix(weights.read_checkpoint(path), request.strip_prefix)
    if request.factory:
        return _from_factory(request.factory, checkpoint)
    if not request.model_class:
        raise Refusal(
            f"'{path}' holds weights, but not the network: give --model-class MODULE:CLASS with "
            "--input NAME=SHAPE, or --factory MODULE:FUNCTION"
        )
    model = _construct(request.model_class, request.model_args)
    weights.load_strictly(calling.unwrap(model), checkpoint)
    return Job(model)


def _open(request: argparse.Namespace) -> Job:
    path = Path(request.source)
    if request.source.startswith("timm:"):
        if request.model_class or request.factory:
            raise Refusal("a timm model needs no --model-class or --factory: leave them out")
        return Job(load_timm(request.source.removeprefix("timm:")))
    if path.is_dir() or (request.source.startswith(hub.PREFIX) and not path.is_file()):
        if request.model_class or request.factory or request.input or request.strip_prefix:
            raise Refusal(
                "a Hugging Face model needs no --model-class, --factory, --input or --strip-prefix: leave "
                "them out, and choose its size with --size"
            )
        if is_lerobot_policy(request.source):
            return Job(load_lerobot(request.source))
        return load_transformers(request.source, has_recipe=request.has_recipe)
    if request.model_class or request.factory:
        return _from_state(path, request)
    members = _members(path)
    if members & {"archive_format", "serialized_exported_program.json"}:
        return _from_program(path, request.opset)
    if "constants.pkl" in members:
        return Job(_load(path, partial(torch.jit.load, map_location="cpu")))
    if "ultralytics" in weights.pickled_modules(path):
        return Job(load_ultralytics(path))
    return _from_state(path, request)


def job_for(request: argparse.Namespace) -> Job:
    if request.model_class and request.factory:
        raise Refusal("give --model-class or --factory, not both")
    if request.model_args and not request.model_class:
        raise Refusal("--model-args needs --model-class")
    example = _example(request.input)
    job = _open(request)
    job.example = example or job.example
    job.output_names, job.opset, job.size = request.output_name, request.opset, request.size
    job.has_recipe = request.has_recipe
    if job.program is None:
        job.fixed_batch = request.fixed_batch
    return job
