"""Loads timm models, and derives a recipe from their preprocessing configuration."""

from __future__ import annotations

import math
import warnings
from typing import Any

import torch

from . import calling
from .errors import refusing, require
from .job import Job


def load_timm(name: str) -> Any:
    require("timm")
    import timm

    name = name.removeprefix("timm/")
    advice = "Check the name with timm.list_pretrained(), and that the model hub can be reached."
    with refusing(f"timm cannot load '{name}'", advice):
        on_hub = "/" in name and ":" not in name
        return timm.create_model(f"hf-hub:{name}" if on_hub else name, pretrained=True)


def _labels(model: Any) -> list[str]:
    from timm import data

    if model.num_classes != model.pretrained_cfg.get("num_classes"):
        return []  # The head was replaced, so the pretrained labels do not apply.
    if names := model.pretrained_cfg.get("label_names"):
        return list(map(str, names))
    subset = data.infer_imagenet_subset(model)
    if subset is None:
        return []
    info = data.ImageNetInfo(subset)
    return [info.index_to_description(index) for index in range(model.num_classes)]


def add_timm_recipe(job: Job) -> None:
    from timm import data

    config = data.resolve_model_data_config(job.model)
    first = next((module for module in job.model.modules() if isinstance(module, torch.nn.Conv2d)), None)
    channels, *size = config["input_size"]
    channels = first.in_channels if first else channels
    if job.example is None:
        job.example = torch.randn(
            1, channels, *(job.size or size), generator=torch.Generator().manual_seed(0)
        )
    shape = next(iter(calling.name_inputs(job.model, job.example).values())).shape
    if job.has_recipe or len(shape) != 4:
        return
    crops = config.get("crop_mode", "center") == "center" and config["crop_pct"] <= 1 and shape[2] == shape[3]
    stretches = config.get("crop_mode") == "squash" and config["crop_pct"] == 1
    if shape[1] != 3 or not (crops or stretches):
        problem = "no recipe matches timm's preprocessing for this model, so the export has none"
        warnings.warn(f"{problem}: give the closest recipe yourself", stacklevel=1)
        return
    picture = {"filter": f"pillow_{config['interpolation']}", "mean": config["mean"], "std": config["std"]}
    if crops:
        picture["fit"] = "center_crop"
        picture["resize_to"] = math.floor(min(shape[2:]) / config["crop_pct"])
    classifies = getattr(job.model, "num_classes", 0) > 0
    labels = _labels(job.model) if classifies else []
    job.recipe = {"task": "classify" if classifies else "tensor", "input": picture} | (
        {"labels": labels} if labels else {}
    )
    job.transform = job.transform or data.create_transform(**config | {"input_size": tuple(shape[1:])})
