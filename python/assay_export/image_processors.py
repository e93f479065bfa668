"""Turns the settings of a transformers image processor into a recipe's picture keys.

An engine's input has a fixed size, so each function here also returns the arguments with which the processor
itself makes that size. The gate then compares the keys with what the processor really does.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import PIL
from PIL import Image

from .errors import Refusal, quoted

Size = tuple[int, int]  # Height and width.

# Steps that a recipe can express, or that change only the labels of training.
_KNOWN_STEPS = {
    "do_center_crop",
    "do_convert_annotations",
    "do_convert_rgb",
    "do_flip_channel_order",
    "do_normalize",
    "do_pad",
    "do_reduce_labels",
    "do_rescale",
    "do_resize",
}
_FILTERS = {Image.Resampling.BILINEAR: "bilinear", Image.Resampling.BICUBIC: "bicubic"}
_USUAL_PICTURE = (640, 480)
_CONVNEXT_STRETCHES_FROM = 384


@dataclass
class Preparation:
    size: Size
    keys: dict[str, Any]
    arguments: dict[str, Any] = field(default_factory=dict)

    def transform(self, processor: Any) -> Callable[[Any], Any]:
        return lambda picture: processor(picture, return_tensors="pt", **self.arguments)["pixel_values"]


def _unsupported(processor: Any, what: str) -> Refusal:
    return Refusal(
        f"no recipe can prepare pictures as this {type(processor).__name__} does: {what}\n"
        "Give the closest recipe with --recipe, and the input's size with --size."
    )


def _is(processor: Any, family: str) -> bool:
    return any(kind.__name__.startswith(f"{family}ImageProcessor") for kind in type(processor).__mro__)


def _setting(processor: Any, name: str) -> Any:
    return getattr(processor, name, None)


def _lengths(processor: Any, name: str) -> dict[str, int]:
    return {key: value for key, value in dict(_setting(processor, name) or {}).items() if value}


def _sides(size: Size) -> dict[str, int]:
    return {"height": size[0], "width": size[1]}


def _filter_keys(processor: Any) -> dict[str, Any]:
    resample = Image.Resampling(int(processor.resample))
    if resample not in _FILTERS:
        raise _unsupported(processor, f"it resizes with {resample.name}, not BILINEAR or BICUBIC")
    name = type(processor).__name__
    if _setting(processor, "backend") == "torchvision" or name.endswith("Fast"):
        return {"filter": f"torch_{_FILTERS[resample]}"}
    return {
        "filter": f"pillow_{_FILTERS[resample]}",
        "across_first": int(PIL.__version__.split(".")[0]) < 13,
    }


def _value_keys(processor: Any) -> dict[str, Any]:
    divisor = 1 / processor.rescale_factor if _setting(processor, "do_rescale") else 1.0
    mean, std = np.zeros(3), np.ones(3)
    if _setting(processor, "do_normalize"):
        mean, std = mean + processor.image_mean, std * processor.image_std
    # EfficientNet's processor may subtract 1 before it normalises, and divide a second time afterwards.
    if _setting(processor, "rescale_offset") and _setting(processor, "do_rescale"):
        mean = mean + 1
    if _setting(processor, "include_top"):
        std = std * processor.image_std
    if _setting(processor, "do_flip_channel_order"):
        return {"color": "bgr", "divide_by": divisor, "mean": mean[::-1], "std": std[::-1]}
    return {"divide_by": divisor, "mean": mean, "std": std}


def _cropped(size: Size, resize_to: int, arguments: dict[str, Any], *, squash: bool = False) -> Preparation:
    keys = {"fit": "center_crop", "resize_to": resize_to, "squash": squash, "crop_offset": "floor"}
    return Preparation(size, keys, arguments)


def _as_convnext(processor: Any, asked: Size | None) -> Preparation:
    side = asked[0] if asked else _lengths(processor, "size")["shortest_edge"]
    if asked and asked[1] != side:
        raise _unsupported(processor, f"it makes only squares, not {asked[0]}x{asked[1]}")
    arguments = {"size": {"shortest_edge": side}}
    if side >= _CONVNEXT_STRETCHES_FROM:
        return Preparation((side, side), {"fit": "stretch"}, arguments)
    return _cropped((side, side), int(side / processor.crop_pct), arguments)


def _with_crop(processor: Any, asked: Size | None) -> Preparation:
    lengths, crop = _lengths(processor, "size"), _lengths(processor, "crop_size")
    own = (crop["height"], crop["width"])
    size = asked or own
    # At another size, the crop keeps its share of the picture.
    lengths = {key: round(value * min(size) / min(own)) for key, value in lengths.items()}
    arguments = {"size": lengths, "crop_size": _sides(size)}
    if lengths == _sides(size) and not _is(processor, "PoolFormer"):
        return Preparation(size, {"fit": "stretch"}, arguments)
    if set(lengths) not in ({"shortest_edge"}, {"height", "width"}) or len(set(lengths.values())) > 1:
        raise _unsupported(processor, f"it crops after resizing to {_lengths(processor, 'size')}")
    side, squash = max(lengths.values()), "height" in lengths
    if _is(processor, "PoolFormer") and processor.crop_pct:
        side, squash = int(side / processor.crop_pct), False
    elif _is(processor, "Levit") and not squash:
        side = int(256 / 224 * side)
    return _cropped(size, side, arguments, squash=squash)


def _padded(processor: Any, asked: Size | None) -> Preparation:
    """The picture gets the processor's own size, and a mask hides the rest, as in transformers' batches."""
    lengths, padded = _lengths(processor, "size"), _lengths(processor, "pad_size")
    longest = lengths.get("longest_edge")
    room = (longest, longest) if longest else (lengths["max_height"], lengths["max_width"])
    size = asked or ((padded["height"], padded["width"]) if padded else room)
    if not longest and size != room:
        raise _unsupported(processor, f"it fits pictures into {room[0]}x{room[1]}, not {size[0]}x{size[1]}")
    return _Padded(
        size, {"fit": "pad"} | (lengths if longest else {}), {"do_pad": True, "pad_size": _sides(size)}
    )


class _Padded(Preparation):
    def transform(self, processor: Any) -> Callable[[Any], Any]:
        def prepare(picture: Any) -> Any:
            height, width = _own_size(processor, picture)
            fits = height <= self.size[0] and width <= self.size[1]
            shrink = {} if fits else {"size": {"max_height": self.size[0], "max_width": self.size[1]}}
            return processor(picture, return_tensors="pt", **self.arguments, **shrink)["pixel_values"]

        return prepare


def _own_size(processor: Any, picture: Any) -> Size:
    height, width = processor(picture, return_tensors="pt", do_pad=False)["pixel_values"].shape[-2:]
    return height, width


def _stretched(processor: Any, asked: Size | None) -> Preparation:
    size = asked or _own_size(processor, Image.new("RGB", _USUAL_PICTURE))
    arguments: dict[str, Any] = {"size": _sides(size)}
    if _setting(processor, "keep_aspect_ratio"):
        arguments["keep_aspect_ratio"] = False
    if _lengths(processor, "pad_size"):
        raise _unsupported(processor, "it pads to pad_size, and the model takes no mask of the padding")
    if keeps_proportions(processor):
        warnings.warn(
            f"the processor keeps each picture's proportions, but the engine stretches it to "
            f"{size[0]}x{size[1]}: for pictures of other shapes, give a --size for each",
            stacklevel=1,
        )
    return Preparation(size, {"fit": "stretch"}, arguments)


def keeps_proportions(processor: Any) -> bool:
    """Returns whether the size of the processor's result depends on the picture."""
    if _is(processor, "ConvNext") or _setting(processor, "do_center_crop"):
        return False
    return bool(_setting(processor, "keep_aspect_ratio")) or "height" not in _lengths(processor, "size")


def pads_with_mask(processor: Any) -> bool:
    """Returns whether the processor keeps proportions within a limit, and can pad up to it with a mask."""
    is_bounded = bool(_lengths(processor, "size").keys() & {"longest_edge", "max_height"})
    return is_bounded and "pixel_mask" in processor.model_input_names


def _require_known_steps(processor: Any) -> None:
    steps = {name for name, value in processor.to_dict().items() if name.startswith("do_") and value}
    if unknown := sorted(steps - _KNOWN_STEPS):
        raise _unsupported(processor, f"it has the step {quoted(unknown)}")
    # DETR's family pads only to the largest picture of a batch.
    if "do_pad" in steps and "pixel_mask" not in processor.model_input_names:
        raise _unsupported(processor, "it has the step 'do_pad'")
    if not _setting(processor, "do_resize") or not _lengths(processor, "size"):
        raise _unsupported(processor, "it has no size to which it resizes them")


def preparation_for(processor: Any, asked: Size | None, *, has_mask: bool) -> Preparation:
    """`asked` replaces the processor's size. `has_mask` says that the model is fed a mask of the padding."""
    _require_known_steps(processor)
    if _is(processor, "ConvNext"):
        preparation = _as_convnext(processor, asked)
    elif _setting(processor, "do_center_crop"):
        preparation = _with_crop(processor, asked)
    else:
        preparation = (_padded if has_mask else _stretched)(processor, asked)
    preparation.keys |= _filter_keys(processor) | _value_keys(processor)
    made = tuple(preparation.transform(processor)(Image.new("RGB", _USUAL_PICTURE)).shape[1:])
    if made != (3, *preparation.size):
        height, width = preparation.size
        raise _unsupported(processor, f"asked for {height}x{width}, it makes a tensor of {list(made)}")
    return preparation
