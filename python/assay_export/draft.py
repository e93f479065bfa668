"""Writes a draft: a folder with the ONNX model and its evidence, which Assay verifies before keeping it."""

from contextlib import suppress
from pathlib import Path

import torch

from . import calling, runs, tracing
from .buffers import preserving
from .calling import Tensors
from .errors import Refusal, describe
from .evidence import write_evidence
from .from_lerobot import draft_lerobot
from .from_timm import add_timm_recipe
from .from_transformers import adapt_transformers, is_from_transformers
from .from_ultralytics import draft_ultralytics
from .hidden_state import State, find_state
from .job import Job
from .load_lerobot import SavedPolicy
from .runs import as_function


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
        raise Refusal("the model works in bfloat16, which ONNX Runtime cannot run: export model.float()")
    return [key for key, _ in found]


def _draft_dynamic_sides(
    job: Job, flat: calling.Flat, outputs: list[str], recorded: list[runs.Run], opset: int, path: Path
) -> bool:
    """Returns false if the job does not ask for a dynamic height and width, or the model cannot have them."""
    # The older exporter would silently freeze whatever the model computes from the size in Python.
    if job.second_size is None or opset < tracing.DEFAULT_OPSET:
        return False
    inputs = recorded[0].inputs
    name, (height, width) = next(iter(inputs)), job.second_size
    smaller = inputs | {name: inputs[name][..., :height, :width].contiguous()}
    try:
        run = runs.Run(smaller, as_function(flat, outputs)(smaller), is_private=True)
        tracing.trace(flat, runs.with_rows(inputs, 2), runs.batched_names(inputs), outputs, opset, path, name)
    except Exception:  # The export at a fixed size reports whatever is wrong with that too.
        return False
    if not tracing.has_dynamic_sides(path, name):
        return False
    write_evidence(job, [*recorded[:-1], run, recorded[-1]], path.parent)
    return True


def _draft_with_state(
    job: Job, state: State, example: Tensors, outputs: list[str], opset: int, path: Path
) -> None:
    """The batch is fixed, because the buffers' shapes are."""
    inputs, outputs = example | state.inputs, outputs + state.outputs
    recorded = runs.record_runs(as_function(state.model, outputs), inputs, dynamic=False)
    write_evidence(job, recorded, path.parent)
    tracing.trace(state.for_tracing(), inputs, set(), outputs, opset, path)
    tracing.check_interface(path, inputs, set(), opset)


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
    with calling.evaluating(flat), preserving(model) as start:
        outputs = calling.name_outputs(_output_keys(flat, example), job.output_names, example)
        if state := find_state(flat, start, example, outputs):
            _draft_with_state(job, state, example, outputs, opset, path)
            return
        recorded = runs.record_runs(as_function(flat, outputs), example, dynamic=bool(batched))
        if batched and _draft_dynamic_sides(job, flat, outputs, recorded, opset, path):
            tracing.check_interface(path, example, batched, opset)
            return
        write_evidence(job, recorded, path.parent)
        # torch.export treats an axis of length 1 as fixed, so trace with a batch of 2.
        traced = runs.with_rows(example, 2) if batched else example
        exported = job.program or (model if is_script else flat)
        tracing.trace(exported, traced, batched, outputs, opset, path)
    tracing.check_interface(path, example, batched, opset)


def write_draft(job: Job, path: Path) -> None:
    """Writes the ONNX model to `path`, which must be in an empty folder, and the evidence beside it."""
    if isinstance(job.model, SavedPolicy):
        draft_lerobot(job, path)
        return
    if any(kind.__module__.startswith("ultralytics.") for kind in type(job.model).__mro__):
        draft_ultralytics(job, path)
        return
    if hasattr(job.model, "pretrained_cfg"):
        add_timm_recipe(job)
    elif job.example is None and is_from_transformers(job.model, "PreTrainedModel"):
        adapt_transformers(job)
    _draft_module(job, path)
