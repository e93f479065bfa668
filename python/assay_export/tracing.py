"""Calls PyTorch's ONNX exporters, and checks that the result keeps every input and the dynamic batch."""

from __future__ import annotations

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import torch

from .calling import Tensors
from .errors import FailedCheck, Refusal, describe, quoted, require
from .runs import FROZEN_ADVICE

# The lowest opset that torch.export writes. Lower opsets use the older, TorchScript-based exporter.
DEFAULT_OPSET = 18
_LARGE_BATCH = 128


@contextmanager
def quietly() -> Iterator[None]:
    """Silences the exporters, whose long logs do not say whether the result is right."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)


def trace(
    model: Any,
    inputs: Tensors,
    batched: set[str],
    outputs: Sequence[str],
    opset: int,
    path: Path,
    dynamic_sides: str = "",
) -> None:
    """`model` takes the inputs as *arguments, or is a torch.export.ExportedProgram.

    `dynamic_sides` names an NCHW input whose height and width stay dynamic, unless the model fixes them.
    """
    options: dict[str, Any] = {"dynamo": opset >= DEFAULT_OPSET}
    require("onnx", *["onnxscript"] * options["dynamo"])
    if options["dynamo"]:
        options |= {"external_data": False, "verbose": False}
        if batched and not isinstance(model, torch.export.ExportedProgram):
            options["dynamic_shapes"] = (tuple({0: "batch"} if name in batched else {} for name in inputs),)
            if dynamic_sides:
                axes = options["dynamic_shapes"][0][list(inputs).index(dynamic_sides)]
                axes |= {2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO}
    elif batched:
        options["dynamic_axes"] = {
            name: {0: "batch"} for name in [*inputs, *outputs] if name in batched or name in outputs
        }
    arguments = tuple(value.clone() for value in inputs.values())
    try:
        with quietly():
            result = torch.onnx.export(
                model,
                arguments,
                str(path),
                input_names=list(inputs),
                output_names=list(outputs),
                opset_version=opset,
                **options,
            )
    except Exception as error:
        cause = describe(error)
        if batched and any(
            sign in cause for sign in ("specialized", "Constraints violated", "conflicts between")
        ):
            raise FailedCheck(_frozen(quoted(batched))) from error
        if "DataDependent" in cause or "data-dependent" in cause:
            raise Refusal(
                f"the model branches on its data, which an export cannot follow: {cause}\nUse "
                "torch.where or torch.cond."
            ) from error
        other = "17, which traces it instead" if options["dynamo"] else "18, which has a newer exporter"
        raise Refusal(f"PyTorch cannot export the model: {cause}\nTry opset {other}.") from error
    # ONNX cannot store a limit on the batch. A low limit comes from the model: operators' are far higher.
    for bounds in result.exported_program.range_constraints.values() if "dynamic_shapes" in options else []:
        if 2 <= bounds.upper < _LARGE_BATCH:
            raise FailedCheck(f"the export holds only for batches of up to {bounds.upper}.\n{FROZEN_ADVICE}")


def has_dynamic_sides(path: Path, name: str) -> bool:
    import onnx

    inputs = onnx.load(str(path), load_external_data=False).graph.input
    sides = next(value for value in inputs if value.name == name).type.tensor_type.shape.dim[2:]
    return not any(side.HasField("dim_value") for side in sides)


def _frozen(names: str) -> str:
    return (
        f"the export froze the batch of {names}: the model uses it as a plain number, as len() and "
        f"int() do.\n{FROZEN_ADVICE}"
    )


def check_interface(path: Path, inputs: Tensors, batched: set[str], opset: int) -> None:
    import onnx

    model = onnx.load(str(path), load_external_data=False)
    declared = {value.name: value.type.tensor_type.shape.dim for value in model.graph.input}
    if dropped := [name for name in inputs if name not in declared]:
        raise FailedCheck(
            f"the export dropped the input {quoted(dropped)}: the model ignores it, or reads it only through "
            ".item(), .data or NumPy, which makes its value a constant. Leave it out, or keep it a tensor"
        )
    if frozen := [name for name in inputs if name in batched and declared[name][0].HasField("dim_value")]:
        raise FailedCheck(_frozen(quoted(frozen)))
    written = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    if written != opset:
        raise Refusal(
            f"PyTorch cannot write this model in opset {opset}, only in {written}: ask for opset {written}"
        )
