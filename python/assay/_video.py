"""The frames that `Engine.stream` runs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _core
from ._origin import Origin
from .errors import InvalidError

Frames = Iterator[tuple[Any, Origin]]


def _decoded(reader: _core.VideoReader, name: str, stride: int, labels: tuple[str, ...]) -> Frames:
    first = 0
    while (frame := reader.read(first)) is not None:
        pixels, index, seconds = frame
        first = index + stride
        yield pixels, Origin(labels, name, index, seconds, pixels.view, "rgb")


def open_frames(video: str | os.PathLike[str] | int, stride: int, labels: tuple[str, ...]) -> Frames:
    """Opens the source at once, so that a wrong one fails here, and not at the first frame."""
    source = str(video) if isinstance(video, int) else os.fspath(video)
    if Path(source).is_dir():
        if not (pictures := _core.list_pictures(source)):
            raise InvalidError(
                f"the folder '{source}' holds no pictures: name a video, or a folder of frames"
            )
        return ((picture, Origin.of(picture, None, labels)) for picture in pictures[::stride])
    reader = _core.VideoReader.open(source)
    name = str(Path(source).absolute()) if Path(source).is_file() else reader.name
    return _decoded(reader, name, stride, labels)
