"""The task of a transformers model: the outputs that are exported, and the recipe keys that decode them."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from .calling import Tensors
from .errors import Refusal

_TASKS = {
    "ForImageClassification": "classify",
    "ForImageClassificationWithTeacher": "classify",
    "ForObjectDetection": "detect",
    "ForSemanticSegmentation": "segment",
    "ForDepthEstimation": "depth",
    "Model": "embed",
    "ModelWithProjection": "embed",
}
_OUTPUTS = {
    "classify": ["logits"],
    "detect": ["logits", "pred_boxes"],
    "segment": ["logits"],
    "depth": ["predicted_depth"],
}
# What `predicted_depth` holds, by model type, unless the configuration says that it is metric.
_DEPTHS = {"depth_anything": "inverse", "dpt": "inverse", "glpn": "metric", "zoedepth": "metric"}
_CONFIDENCE = 0.5  # The default of transformers' pipeline, and of post_process_object_detection.


def takes(kind: Any, parameter: str) -> bool:
    return parameter in inspect.signature(kind.forward).parameters


def needs_padding_mask(model: Any, task: str) -> bool:
    return task == "detect" and takes(model, "pixel_mask")


def _cannot_decode(name: str, reason: str) -> Refusal:
    return Refusal(
        f"Assay cannot decode a {name}: {reason}\nIt takes transformers models for image classification, "
        "object detection, semantic segmentation, depth and image embeddings. For another model's raw "
        "tensors, load it in Python and give it to assay.export with example inputs."
    )


def task_of(kind: Any) -> str:
    """Returns the recipe's task for a model class, or raises Refusal."""
    name = next(base.__name__ for base in kind.__mro__ if base.__module__.startswith("transformers."))
    if not takes(kind, "pixel_values"):
        raise _cannot_decode(name, "it takes no picture")
    task = next((task for ending, task in _TASKS.items() if name.endswith(ending)), None)
    if task is None or takes(kind, "decoder_input_ids"):
        raise _cannot_decode(name, "no recipe describes its task")
    if takes(kind, "input_ids") and not (task == "embed" and hasattr(kind, "get_image_features")):
        raise _cannot_decode(name, "it needs text beside the picture")
    return task


class TaskOutputs(nn.Module):
    """Runs a transformers model, and returns only the outputs that its task decodes."""

    def __init__(self, model: Any, task: str, keywords: Mapping[str, Any]) -> None:
        super().__init__()
        self.model, self.task, self.keywords = model, task, dict(keywords)

    def forward(self, pixel_values: Tensor, pixel_mask: Tensor | None = None) -> Tensors:
        keywords = self.keywords | {"pixel_values": pixel_values}
        if pixel_mask is not None:
            keywords["pixel_mask"] = pixel_mask
        if self.task == "embed":
            return {"image_embeds": self._embed(keywords)}
        result = self.model(**keywords, return_dict=True)
        if absent := [name for name in _OUTPUTS[self.task] if name not in result]:
            raise _cannot_decode(type(self.model).__name__, f"it gives no '{absent[0]}'")
        return {name: result[name] for name in _OUTPUTS[self.task]}

    def _embed(self, keywords: dict[str, Any]) -> Tensor:
        if hasattr(self.model, "get_image_features"):
            result = self.model.get_image_features(**keywords)
        else:
            result = self.model(**keywords, return_dict=True)
        if isinstance(result, Tensor):
            return result
        for name in ("image_embeds", "pooler_output"):
            if result.get(name) is not None:
                return result[name].flatten(1)
        if hasattr(self.model, "pooler") and hasattr(getattr(self.model, "embeddings", None), "cls_token"):
            return result["last_hidden_state"][:, 0]
        raise _cannot_decode(type(self.model).__name__, "it gives no pooled output to serve as an embedding")


def _labels(config: Any) -> list[str]:
    return [str(config.id2label.get(index, index)) for index in range(config.num_labels)]


def _classify_keys(config: Any) -> dict[str, Any]:
    if config.problem_type == "regression":
        return {"task": "tensor"}
    is_multi_label = config.problem_type == "multi_label_classification" or config.num_labels == 1
    return {"labels": _labels(config), "output": {"values": "logits", "multi_label": is_multi_label}}


def _detect_keys(config: Any, processor: Any, outputs: Tensors) -> dict[str, Any]:
    # No setting says how the scores are made, so the processor decodes equal logits: a softmax gives each
    # class at most a half, and a sigmoid nearly 1.
    equal = SimpleNamespace(logits=torch.full_like(outputs["logits"], 9), pred_boxes=outputs["pred_boxes"])
    scores = processor.post_process_object_detection(equal, threshold=0)[0]["scores"]
    classes = outputs["logits"].shape[-1]
    has_sigmoids = bool(scores.max() > 0.9)
    kind = {"multi_label": True} if has_sigmoids else {"background": classes - 1}
    labels = _labels(config)
    return {
        "head": "detr",
        "labels": labels + [str(index) for index in range(len(labels), classes) if has_sigmoids],
        "confidence": _CONFIDENCE,
        "max_boxes": len(scores),
        "outputs": {"logits": {"role": "scores", "values": "logits"} | kind, "pred_boxes": {"role": "boxes"}},
    }


def _depth_keys(model: Any) -> dict[str, Any]:
    if model.config.model_type not in _DEPTHS:
        raise _cannot_decode(type(model).__name__, "its depth needs post-processing that no recipe describes")
    is_metric = getattr(model.config, "depth_estimation_type", None) == "metric"
    return {"depth": "metric" if is_metric else _DEPTHS[model.config.model_type], "interpolation": "bicubic"}


def task_keys(task: str, model: Any, processor: Any, outputs: Tensors) -> dict[str, Any]:
    """Returns all of the recipe but its inputs. `outputs` are those of TaskOutputs for one picture."""
    keys: dict[str, Any] = {"task": task}
    if task == "classify":
        keys |= _classify_keys(model.config)
    elif task == "detect":
        keys |= _detect_keys(model.config, processor, outputs)
    elif task == "segment":
        keys |= {"labels": _labels(model.config), "output": {"values": "logits"}}
    elif task == "depth":
        keys |= _depth_keys(model)
    return keys
