"""Converts users' arrays and pictures to the forms that the native module takes."""

from __future__ import annotations

import os
import sys
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from .errors import InvalidError

Color = Literal["rgb", "bgr", "gray"]
Frame = tuple[NDArray[np.uint8], _core.PixelFormat]


def to_numpy(value: Any) -> NDArray[Any]:
    """Converts without a copy where possible, and without importing torch."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    return np.asarray(value)


def to_dense(name: str, value: Any, dtype: Any = None) -> NDArray[Any]:
    array = to_numpy(value)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise InvalidError(f"'{name}' must hold real numbers, not {array.dtype}")
    return np.require(array, dtype or array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])


def is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _from_pillow(image: Any) -> Frame:
    from PIL import ExifTags, ImageOps

    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        return _from_array(((np.asarray(image, np.uint32) + 128) // 257).astype(np.uint8), "gray")
    if image.mode in ("I", "F"):
        raise InvalidError(f"a Pillow image of mode {image.mode} has no known range: convert it to 8 bits")
    return _from_array(
        np.asarray(image if image.mode in ("RGB", "RGBA", "L") else image.convert("RGB")), "rgb"
    )


def _from_array(array: NDArray[Any], color: str | None) -> Frame:
    if array.dtype != np.uint8:
        raise InvalidError(
            f"a picture must be uint8, from 0 to 255, not {array.dtype}. Pass a preprocessed tensor "
            "by name: engine({'NAME': array})"
        )
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim == 3 and array.shape[2] not in (1, 3, 4) and array.shape[0] in (1, 3, 4):
        array = array.transpose(1, 2, 0)
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or array.size == 0:
        raise InvalidError(f"a picture must be height x width x 1, 3 or 4 channels, not {array.shape}")
    _, width, channels = array.shape
    if channels > 1 and color not in ("rgb", "bgr"):
        raise InvalidError(
            'state the array\'s colour order: color="bgr" if it is from OpenCV, or color="rgb"'
        )
    if array.strides[1:] != (channels, 1) or array.strides[0] < width * channels:
        array = array.copy(order="C")
    return array, _core.PixelFormat["gray" if channels == 1 else f"{color}a" if channels == 4 else str(color)]


def to_frame(picture: Any, color: str | None) -> Frame:
    """Returns the pixels and their format. `color` is the channel order, and only applies to arrays."""
    if color not in (None, "rgb", "bgr", "gray"):
        raise InvalidError(f'color must be "rgb", "bgr" or "gray", not {color!r}')
    if isinstance(picture, str | os.PathLike):
        return _core.read_picture(picture), _core.PixelFormat.rgb
    if isinstance(picture, bytes | bytearray | memoryview):
        return _core.decode_picture(bytes(picture)), _core.PixelFormat.rgb
    if hasattr(picture, "getexif"):
        return _from_pillow(picture)
    if is_array(picture):
        return _from_array(to_numpy(picture), color)
    hint = ", which cv2.imread returns for a file that it cannot read" if picture is None else ""
    raise InvalidError(
        f"a picture is a path, bytes, a Pillow image or an array, not {type(picture).__name__}{hint}"
    )


def to_rgb(frame: Frame) -> NDArray[np.uint8]:
    """Returns a dense copy."""
    pixels, order = frame
    channels = [0, 0, 0] if order.name == "gray" else [order.name.index(letter) for letter in "rgb"]
    return np.take(pixels, channels, axis=2)
