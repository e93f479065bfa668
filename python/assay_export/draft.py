"""Filling the folder that Assay's FinishExport judges.

NAME.onnx    the model
proof.npz    all of PyTorch's answers, and the transform's results
record.npz   as much of that as stays with the model: none of the user's data, and few megabytes
recipe.toml  the recipe, if the model brought its own
"""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from . import calling, runs, tracing
from .calling import Tensors
from .errors import Refusal, describe, require
from .toml import to_toml

_RECORD_BYTES = 2 << 20
Arrays = dict[str, NDArray[Any]]


@dataclass
class Job:
    model: Any
    example: Any = None
    output_names: Sequence[str] | None = None
    opset: int | None = None
    size: tuple[int, int] | None = None  # For a model that can make its own example.
    fixed_batch: int | None = None  # 0: the example's own. None: the batch is dynamic.
    recipe: Mapping[str, Any] | None = None
    has_recipe: bool = False  # The user named one, which replaces the model's own.
    transform: Callable[..., Any] | None = None
    pictures: Any = None
    program: Any = None  # A torch.export.ExportedProgram, which is exported in place of `model`.


def _arrays_of(index: int, run: runs.Run) -> Arrays:
    sides = {"in": run.inputs, "out": run.answers}
    return {
        f"run{index}/{side}/{name}": value.numpy()
        for side, named in sides.items()
        for name, value in named.items()
    }


def _packed(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def write_evidence(job: Job, recorded: Sequence[runs.Run], folder: Path) -> None:
    proof: dict[str, Any] = {}
    record: Arrays = {}
    for index, run in enumerate(recorded):
        proof |= _arrays_of(index, run)
        if index == 0 or (index == 1 and not run.is_private and 3 * len(_packed(record)) < _RECORD_BYTES):
            record |= _arrays_of(index, run)
    if job.transform is not None:
        require("PIL")
        from .transforms import apply_transform

        for index, (picture, prepared) in enumerate(apply_transform(job.transform, job.pictures)):
            pair: Arrays = {f"transform{index}/picture": picture, f"transform{index}/prepared": prepared}
            proof |= pair
            record |= pair if index == 0 else {}
    elif job.pictures is not None:
        raise Refusal(
            "pictures are for comparing the recipe with a transform, but no transform was given"
            ": give one, or leave them out"
        )
    np.savez(folder / "proof.npz", **proof)
    (folder / "record.npz").write_bytes(_packed(record))
    if job.recipe is not None:
        (folder / "recipe.toml").write_text(to_toml(job.recipe), encoding="utf-8")


def as_function(flat: calling.Flat, outputs: Sequence[str]) -> runs.Model:
    def answer(inputs: Tensors) -> Tensors:
        with torch.no_grad():  # Copies, since a model may work in place.
            results = flat(*(value.clone() for value in inputs.values()))
        return {name: result.detach().clone() for name, result in zip(outputs, results, strict=True)}

    return answer


def _output_keys(flat: calling.Flat, example: Tensors) -> list[str]:
    try:
        with torch.no_grad():
            result = flat.call(*(value.clone() for value in example.values()))
    except Exception as error:
        if len(example) == 1 and not flat.takes_dictionary:
            flat.takes_dictionary = True
            with suppress(Refusal):
                return _output_keys(flat, example)
        shapes = ", ".join(f"'{name}' {list(value.shape)}" for name, value in example.items())
        raise Refusal(
            f"PyTorch cannot run the model on {shapes}: {describe(error)}"
            "\nGive example inputs of the shapes and types that it was trained on."
        ) from error
    found = list(calling.flatten(result))
    if any(value.dtype == torch.bfloat16 for value in [*example.values(), *(value for _, value in found)]):
        raise Refusal("the model works in bfloat16, which the reference cannot run: export model.float()")
    return [key for key, _ in found]


def _draft_module(job: Job, path: Path) -> None:
    model = calling.unwrap(job.model)
    if job.example is None:
        raise Refusal("the model needs example inputs: give each as --input NAME=1x3x224x224")
    example = calling.name_inputs(model, job.example)
    if job.fixed_batch:
        example = runs.with_rows(example, job.fixed_batch)
    batched = runs.batched_names(example) if job.fixed_batch is None else set()
    is_script = isinstance(model, torch.jit.ScriptModule)
    opset = job.opset or tracing.DEFAULT_OPSET - is_script
    flat = calling.Flat(model, list(example))
    with calling.evaluating(flat):
        outputs = calling.name_outputs(_output_keys(flat, example), job.output_names, example)
        recorded = runs.record_runs(as_function(flat, outputs), example, dynamic=bool(batched))
        write_evidence(job, recorded, path.parent)
        # torch.export takes an axis of length 1 for a constant.
        traced = runs.with_rows(example, 2) if batched else example
        exported = job.program or (model if is_script else flat)
        tracing.trace(exported, traced, batched, outputs, opset, path)
    tracing.check_interface(path, example, batched, opset)


def write_draft(job: Job, path: Path) -> None:
    """`path` is the model's, in an empty folder."""
    if any(kind.__module__.startswith("ultralytics.") for kind in type(job.model).__mro__):
        from .from_ultralytics import draft_ultralytics

        draft_ultralytics(job, path)
        return
    if hasattr(job.model, "pretrained_cfg"):
        from .from_timm import add_timm_recipe

        add_timm_recipe(job)
    _draft_module(job, path)
