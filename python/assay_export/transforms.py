"""Applies the training transform to some pictures, so that the gate can compare it with the recipe."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from .errors import Refusal, describe

Transform = Callable[..., Any]
Pair = tuple[NDArray[np.uint8], NDArray[np.float32]]
_MOST_PICTURES = 8


def _synthetic(height: int, width: int) -> NDArray[np.uint8]:
    """Returns sharp blocks of colour, on which each resize filter, crop and channel order differs."""
    blocks = np.random.default_rng(height).integers(0, 256, (height // 7 + 1, width // 7 + 1, 3), np.uint8)
    return np.ascontiguousarray(blocks.repeat(7, 0).repeat(7, 1)[:height, :width])


def _read(picture: Any) -> NDArray[np.uint8]:
    if isinstance(picture, str | os.PathLike | bytes):
        try:
            with Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture) as opened:
                return _read(opened)
        except OSError as error:
            raise Refusal(
                f"cannot read a picture for the transform: {error}; replace it, or leave it out"
            ) from error
    if not isinstance(picture, Image.Image):
        raise Refusal(f"the pictures must be paths, bytes or Pillow images, not {type(picture).__name__}")
    return np.array(ImageOps.exif_transpose(picture).convert("RGB"))


def _listed(pictures: Any) -> list[Any]:
    if isinstance(pictures, str | os.PathLike) and Path(pictures).is_dir():
        known = Image.registered_extensions()
        found = sorted(path for path in Path(pictures).rglob("[!.]*") if path.suffix.lower() in known)
        if not found:
            raise Refusal(f"there are no pictures in '{pictures}': name a folder that has some")
        return found[:_MOST_PICTURES]
    is_many = isinstance(pictures, Iterable) and not isinstance(pictures, str | bytes | np.ndarray)
    return list(pictures) if is_many else [pictures]


def _apply(transform: Transform, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Calls the transform with a Pillow image, else an RGB array, else `image=` as albumentations needs."""
    calls: list[Callable[[], Any]] = [
        lambda: transform(Image.fromarray(pixels)),
        lambda: transform(pixels.copy()),
        lambda: transform(image=pixels.copy()),
    ]
    problems = []
    for call in calls:
        try:
            result = call()
        except Exception as error:
            problems.append(describe(error))
            continue
        if isinstance(result, Mapping):
            result = next((result[key] for key in ("image", "pixel_values", "img") if key in result), None)
        if isinstance(result, tuple | list) and result:
            result = result[0]
        if not hasattr(result, "shape") and not isinstance(result, Image.Image):
            raise Refusal(
                "the transform must return a tensor or an array, or a dictionary with one as 'image'"
            )
        array = np.asarray(result.detach().cpu().float() if hasattr(result, "detach") else result, np.float32)
        return array[0] if array.ndim == 4 and len(array) == 1 else array
    raise Refusal(
        f"the transform fails on a Pillow image ({problems[0]}) and on an RGB array ({problems[1]})"
        ": give one that takes a picture alone"
    )


def apply_transform(transform: Transform, pictures: Any) -> list[Pair]:
    """Returns (picture, result) pairs. The first picture is synthetic, so it may be stored in the model."""
    given = [] if pictures is None else [_read(picture) for picture in _listed(pictures)]
    pairs = [
        (pixels, _apply(transform, pixels)) for pixels in [_synthetic(377, 523), _synthetic(301, 199), *given]
    ]
    # Eight tries, since a flip happens only half of the time.
    if not all(np.array_equal(_apply(transform, pairs[1][0]), pairs[1][1]) for _ in range(8)):
        raise Refusal("the transform is random: give the one for validation, which has no augmentation")
    return pairs
