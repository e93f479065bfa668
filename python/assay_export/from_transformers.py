"""Makes a job of a transformers model and its image processor: the example, the recipe and the transform."""

from __future__ import annotations

from typing import Any

import torch

from . import calling
from .calling import Tensors
from .errors import Refusal, describe
from .job import Job
from .transformers_tasks import TaskOutputs, needs_padding_mask, takes, task_keys, task_of

_USUAL_PATCH = 16


def is_from_transformers(value: Any, base: str) -> bool:
    return any(
        kind.__name__ == base and kind.__module__.startswith("transformers.") for kind in type(value).__mro__
    )


def _trained_size(model: Any) -> tuple[int, int] | None:
    size = getattr(getattr(model.config, "vision_config", model.config), "image_size", None)
    if not size:
        return None
    return (size, size) if isinstance(size, int) else (size[0], size[-1])


def _example(size: tuple[int, int], *, has_mask: bool) -> Tensors:
    example = {"pixel_values": torch.randn(1, 3, *size, generator=torch.Generator().manual_seed(0))}
    if has_mask:  # With padding on two sides, so that the export's checks see the mask at work.
        example["pixel_mask"] = torch.zeros(1, *size, dtype=torch.int64)
        example["pixel_mask"][:, : size[0] * 3 // 4, : size[1] * 7 // 8] = 1
    return example


def _smaller(size: tuple[int, int], multiple: int) -> tuple[int, int]:
    return max(1, size[0] // multiple // 2) * multiple, max(1, size[1] // multiple * 3 // 4) * multiple


def _run(wrapper: TaskOutputs, example: Tensors) -> Tensors:
    try:
        with calling.evaluating(wrapper), torch.no_grad():
            return dict(wrapper(**example))
    except Refusal:
        raise
    except Exception as error:
        height, width = example["pixel_values"].shape[2:]
        raise Refusal(
            f"the {type(wrapper.model).__name__} cannot run at a size of {height}x{width}: {describe(error)}"
            "\nGive a --size that it takes."
        ) from error


def _wrap(job: Job, task: str, size: tuple[int, int], *, has_mask: bool) -> Tensors:
    """Sets the job's model and example, and returns the outputs for that example."""
    model = calling.unwrap(job.model)
    is_other_size = _trained_size(model) not in (None, size)
    interpolates = is_other_size and takes(model, "interpolate_pos_encoding")
    job.model = TaskOutputs(model, task, {"interpolate_pos_encoding": True} if interpolates else {})
    job.example = _example(size, has_mask=has_mask)
    return _run(job.model, job.example)


def adapt_transformers(job: Job) -> None:
    """The job has no example. Its transform is the image processor, unless the user gave a recipe."""
    from .image_processors import keeps_proportions, pads_with_mask, preparation_for

    model, processor = job.model, job.transform
    task = task_of(type(model))
    if job.has_recipe:
        size = job.size or _trained_size(model)
        if size is None:
            raise Refusal(f"a {type(model).__name__} has no size of its own: give --size with the recipe")
        _wrap(job, task, size, has_mask=False)
        return
    if not is_from_transformers(processor, "BaseImageProcessor"):
        raise Refusal("a transformers model needs its image processor as the transform, or else a recipe")
    if job.output_names:
        raise Refusal("the recipe of a transformers model names its outputs: leave out the output names")
    has_mask = needs_padding_mask(model, task) and pads_with_mask(processor)
    preparation = preparation_for(processor, job.size, has_mask=has_mask)
    outputs = _wrap(job, task, preparation.size, has_mask=has_mask)
    if keeps_proportions(processor):
        preparation.keys["size"] = preparation.size
        job.second_size = _smaller(preparation.size, getattr(processor, "ensure_multiple_of", _USUAL_PATCH))
    inputs = {"pixel_values": preparation.keys} | (
        {"pixel_mask": {"feed": "picture_mask"}} if has_mask else {}
    )
    job.recipe = task_keys(task, model, processor, outputs) | {"inputs": inputs}
    job.transform = preparation.transform(processor)
