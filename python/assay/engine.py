"""Loading and running an engine."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Color, is_array, to_dense, to_frame
from ._core import EngineInfo
from ._options import as_tiling
from ._origin import Origin
from ._video import Frames, open_frames
from .errors import InvalidError
from .results import Result
from .tracking import Tracker

Arrays = dict[str, NDArray[Any]]
_PICTURE_KEYWORDS = ("color", "top", "confidence", "iou", "classes", "tile", "tile_overlap")


class Engine:
    """A loaded engine file. It is thread-safe, and releases the GIL while it runs.

    `threads` is 0 for all the cores that the process may use. `recipe` is only for a plain TensorRT plan.
    """

    def __init__(self, path: str | os.PathLike[str], *, threads: int = 0, recipe: str = "") -> None:
        self._reload = partial(Engine, Path(path).absolute(), threads=threads, recipe=recipe)
        messages: list[str] = []
        self._native = _core.Engine.load(path, threads, messages.append, recipe)
        self._float_inputs = {one.name for one in self.info.inputs if one.dtype.startswith("float")}
        self._labels = tuple(self.info.labels)
        for message in messages:
            warnings.warn(message, stacklevel=2)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the path, so that unpickling loads the file again."""
        return self._reload, ()

    def __repr__(self) -> str:
        return f"<assay.Engine of {self.info.model} on {self.info.backend}>"

    @property
    def info(self) -> EngineInfo:
        return self._native.info

    @property
    def threads(self) -> int:
        return self._native.threads

    @overload
    def __call__(self, source: Mapping[str, Any], /) -> Arrays: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self,
        source: list[Any] | tuple[Any, ...],
        /,
        *,
        color: Color | None = ...,
        top: int | None = ...,
        confidence: float | None = ...,
        iou: float | None = ...,
        classes: Iterable[int | str] | int | str | None = ...,
        tile: bool | int = ...,
        tile_overlap: float = ...,
    ) -> list[Result]: ...
    @overload
    def __call__(
        self,
        source: object,
        /,
        *,
        color: Color | None = ...,
        top: int | None = ...,
        confidence: float | None = ...,
        iou: float | None = ...,
        classes: Iterable[int | str] | int | str | None = ...,
        tile: bool | int = ...,
        tile_overlap: float = ...,
    ) -> Result: ...
    @overload
    def __call__(self, /, **arrays: Any) -> Arrays: ...
    def __call__(self, /, *source: Any, **keywords: Any) -> Any:
        """Runs a picture, a list of pictures, or arrays that are named as the model's inputs.

        A picture is a path, a file's bytes, a Pillow image, or a uint8 array whose `color` is stated. `top`
        is how many classes to return, or None for all. `confidence` and `iou` replace the recipe's.
        `classes` are the labels or numbers of the boxes to keep. With `tile`, a large picture is run as
        overlapping tiles: True gives them the network's size, and a number is their longer side.

        Named arrays, in a mapping or as keywords, skip the recipe. They have the samples along the first
        axis, and give the model's outputs by name.
        """
        if len(source) > 1:
            raise InvalidError(f"inputs are bound by name, never by position: {self._usage()}")
        if not source or isinstance(source[0], Mapping):
            return self._run_arrays({**(source[0] if source else {}), **keywords})
        if self.info.task is None and is_array(source[0]):
            raise InvalidError(f"the engine has no recipe, so it takes arrays by name: {self._usage()}")
        if unknown := keywords.keys() - _PICTURE_KEYWORDS:
            raise TypeError(f"a picture takes {', '.join(_PICTURE_KEYWORDS)}, not {', '.join(unknown)}")
        if isinstance(source[0], list | tuple) or (is_array(source[0]) and len(source[0].shape) == 4):
            return self._run_pictures(source[0], **keywords)
        if isinstance(source[0], str | os.PathLike) and Path(source[0]).is_dir():
            raise InvalidError(
                f"'{source[0]}' is a folder, not a file: give assay.list_pictures(folder), "
                "or use engine.stream(folder)"
            )
        return self._run_pictures(source, **keywords)[0]

    def stream(
        self,
        video: str | os.PathLike[str] | int,
        stride: int = 1,
        track: bool | Tracker = False,
        **options: Any,
    ) -> Iterator[Result]:
        """Yields a result for each frame of a video, a camera, a stream's address or a folder.

        `stride` runs every Nth frame. `track` numbers the boxes as `assay run --track` does, or with the
        Tracker that is given. The options are those of a picture, such as `confidence` and `classes`.
        """
        if not isinstance(stride, Integral):
            raise TypeError(f"stride must be a whole number, not {stride!r}")
        if stride < 1:
            raise InvalidError(f"stride must be 1 or more, not {stride}")
        if unknown := options.keys() - _PICTURE_KEYWORDS[1:]:
            raise TypeError(f"a frame takes {', '.join(_PICTURE_KEYWORDS[1:])}, not {', '.join(unknown)}")
        tracker = None
        if isinstance(track, Tracker):
            tracker = track
            options.setdefault("confidence", tracker.weak_confidence)
        elif track:
            tracker = Tracker.for_engine(self, options.get("confidence"))
            options["confidence"] = tracker.weak_confidence
        if options.get("classes") is not None:
            options["classes"] = self._class_indices(options["classes"])
        return self._run_frames(open_frames(video, int(stride), self._labels), tracker, options)

    def _run_frames(
        self, frames: Frames, tracker: Tracker | None, options: dict[str, Any]
    ) -> Iterator[Result]:
        for picture, origin in frames:
            result = Result(self._run_pictures([picture], color="rgb", **options)[0], origin)
            if tracker is not None:
                tracker.update(result)
                tracker.drop_weak(result)
            yield result

    def _usage(self) -> str:
        return "engine({" + ", ".join(f"{one.name!r}: ..." for one in self.info.inputs) + "})"

    def _run_arrays(self, given: Mapping[str, Any]) -> Arrays:
        if not all(isinstance(name, str) for name in given):
            raise InvalidError(f"inputs are bound by name, never by position: {self._usage()}")
        arrays = {name: to_dense(name, value) for name, value in given.items()}
        for name, array in arrays.items():
            if array.dtype == np.uint8 and name in self._float_inputs:
                warnings.warn(
                    f"'{name}' is uint8, and is cast to float unscaled: "
                    "if it holds pixels, prepare them as in training",
                    stacklevel=3,
                )
        return self._native.run_tensors(arrays)

    def _run_pictures(
        self,
        pictures: Any,
        *,
        color: Color | None = None,
        top: int | None = 5,
        confidence: float | None = None,
        iou: float | None = None,
        classes: Iterable[int | str] | int | str | None = None,
        tile: bool | int = False,
        tile_overlap: float = 0.25,
    ) -> list[Result]:
        if not isinstance(top, Integral | None):
            raise TypeError(f"top must be a whole number, or None for all classes, not {top!r}")
        if any(isinstance(share, str) for share in (confidence, iou)):
            raise TypeError("confidence and iou must be numbers from 0 to 1, not text")
        tiling = as_tiling(tile, tile_overlap)
        indices = [] if classes is None else self._class_indices(classes)
        results: list[Result] = []
        most = self.info.batch[2]  # A long list of paths is never decoded all at once.
        for first in range(0, len(pictures), most):
            batch = pictures[first : first + most]
            frames = [to_frame(picture, color) for picture in batch]
            found = self._native.run_pictures(frames, top or 0, confidence, iou, indices, tiling)
            results += map(Result, found, (Origin.of(picture, color, self._labels) for picture in batch))
        return results

    def _class_indices(self, classes: Iterable[int | str] | int | str) -> list[int]:
        labels = self.info.labels
        indices: list[int] = []
        for one in classes if isinstance(classes, Iterable) and not isinstance(classes, str) else [classes]:
            if isinstance(one, Integral) and (not labels or 0 <= int(one) < len(labels)):
                indices.append(int(one))
            elif one in labels:
                indices += [index for index, label in enumerate(labels) if label == one]
            else:
                raise InvalidError(f"the engine has no class {one!r}: engine.info.labels lists its classes")
        if not indices:
            raise InvalidError("classes is empty, so no box could be kept: give None to keep all")
        return indices


def draw(picture: Any, result: Result, *, color: Color | None = None) -> NDArray[np.uint8]:
    """An RGB copy of the picture, with the result drawn on it."""
    if not isinstance(result, Result):
        raise TypeError(f"draw takes one picture and its Result, not a {type(result).__name__}")
    return _core.draw(to_frame(picture, color), result)


def list_pictures(folder: str | os.PathLike[str]) -> list[Path]:
    """The pictures in a folder and below it, as `assay run` finds them: 2.png comes before 10.png."""
    return _core.list_pictures(folder)
