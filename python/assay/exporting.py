"""Exports a PyTorch model to an ONNX file that also holds its recipe and PyTorch's reference outputs."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assay_export import errors
from assay_export.job import Job

from . import _core
from ._core import Verdict
from ._options import (
    AnyPath,
    CheckpointOptions,
    ExportOptions,
    listed,
    native_options,
    repeated,
    require_passed,
)
from .errors import CheckError, InvalidError, UnavailableError

if TYPE_CHECKING:
    from typing import Unpack


def _draft(
    model: Any, example: Any, path: Path, transform: Any, pictures: Any, options: ExportOptions
) -> None:
    if stray := options.keys() & CheckpointOptions.__annotations__.keys() - {"opset", "output_names"}:
        raise InvalidError(
            f"{errors.quoted(stray)} is for a checkpoint's file, but the model is loaded already: "
            "leave it out"
        )
    try:
        errors.require("torch", "onnx")
        from assay_export.draft import write_draft

        size, outputs = options.get("size"), options.get("output_names")
        job = Job(model, example, transform=transform, pictures=pictures, opset=options.get("opset"))
        job.output_names = listed(outputs) if outputs else None
        job.size = None if size is None else (repeated("size", size, 2)[0], repeated("size", size, 2)[1])
        job.fixed_batch = None if options.get("dynamic", True) else 0
        job.has_recipe = options.get("recipe") is not None
        write_draft(job, path)
    except errors.Refusal as refusal:
        kinds = {
            errors.FailedCheck: CheckError,
            errors.MissingPackage: UnavailableError,
            errors.Unavailable: UnavailableError,
        }
        raise kinds.get(type(refusal), InvalidError)(str(refusal)) from refusal.__cause__


def export(
    model: Any,
    example_inputs: Any,
    path: AnyPath,
    *,
    transform: Callable[..., Any] | None = None,
    pictures: Any = None,
    **options: Unpack[ExportOptions],
) -> Verdict:
    """Exports in eval mode with a dynamic batch, and writes the file only if it matches PyTorch's outputs.

    `model` is a torch.nn.Module, or what `assay export` takes. `example_inputs` is a tensor, a tuple, or a
    mapping by name; it may be None for timm, Ultralytics and checkpoints. `transform` is the training code's
    preprocessing: if it is given, the recipe must match it on `pictures` and on some synthetic pictures.
    A transformers model needs no example if `transform` is its image processor, which also gives the recipe.

    Raises CheckError if a check fails.
    """
    if Path(path).is_dir():
        raise InvalidError(f"'{path}' is a folder: name the ONNX file to write")
    progress = options.get("progress")
    with (
        native_options(options, ExportOptions) as native,
        tempfile.TemporaryDirectory(prefix="assay-") as draft,
    ):
        if not isinstance(model, str | os.PathLike):
            _draft(model, example_inputs, Path(draft, Path(path).name), transform, pictures, options)
            verdict = _core.finish_export(draft, path, native, progress)
        elif example_inputs is None and transform is None:
            verdict = _core.export_checkpoint(model, path, native, progress)
        else:
            raise InvalidError(
                "example inputs and a transform need a loaded model, not a checkpoint's file"
                ": load it, or leave them out"
            )
    require_passed(verdict, "model")
    return verdict
