"""Following objects through the frames of a video."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import to_dense
from ._core import Result
from .errors import InvalidError

if TYPE_CHECKING:
    from .engine import Engine


def _numbers(name: str, value: Any, dtype: Any) -> NDArray[Any]:
    try:
        with np.errstate(over="ignore"):  # The infinity is refused later, with its row.
            return to_dense(name, value, dtype)
    except InvalidError:
        raise
    except ValueError as error:
        raise InvalidError(f"'{name}' is no array: its rows differ in length") from error


def _column(name: str, value: Any, count: int, dtype: Any) -> NDArray[Any]:
    array = _numbers(name, value, dtype)
    if array.shape != (count,):
        raise InvalidError(
            f"'{name}' must have the shape ({count},), a value for each box, not {array.shape}"
        )
    return array


def _class_indices(classes: Any, count: int) -> NDArray[np.int32]:
    if classes is None:
        return np.zeros(count, np.int32)
    values = _column("classes", classes, count, np.float64)  # Ultralytics keeps them as floats.
    wrong = (values != np.rint(values)) | (np.abs(values) > np.iinfo(np.int32).max)
    if wrong.any():
        raise InvalidError(f"'classes' must hold whole numbers of 32 bits, not {values[wrong][0]}")
    return values.astype(np.int32)


class Tracker:
    """ByteTrack, for one video. Its memory does not grow with the video's length.

    A box that scores above `confidence` may start a track, and one above `weak_confidence` may continue one.
    `min_iou` is the least overlap of a box with where its track was expected. A track outlives its last box
    by `max_lost` frames, remembers `trail` centres, and with `by_class` takes only boxes of its own class.
    """

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        weak_confidence: float = 0.1,
        min_iou: float = 0.2,
        max_lost: int = 30,
        trail: int = 30,
        by_class: bool = True,
    ) -> None:
        options = _core.TrackerOptions()
        options.confidence, options.weak_confidence, options.min_iou = confidence, weak_confidence, min_iou
        options.max_lost, options.trail, options.by_class = max_lost, trail, by_class
        self._native = _core.Tracker(options)

    @classmethod
    def for_engine(cls, engine: Engine, confidence: float | None = None) -> Tracker:
        """The tracker of `assay run --track`: `confidence` is the recipe's, unless it is given."""
        options = _core.TrackerOptions.for_engine(engine.info, confidence)
        return cls(confidence=options.confidence, weak_confidence=options.weak_confidence)

    @property
    def weak_confidence(self) -> float:
        """The confidence at which to run the engine, so that the tracker sees the weak boxes too."""
        return self._native.options.weak_confidence

    def update(self, xyxy: Any, scores: Any = None, classes: Any = None) -> NDArray[np.int64]:
        """Takes the next frame's boxes, even if there are none, and returns each box's track number, or -1.

        `xyxy` is N x 4: left, top, right and bottom. Or it is a Result, alone, whose boxes then get their
        `track` and `trail`. Bad arrays raise InvalidError, and leave the tracker as it was.
        """
        if isinstance(xyxy, Result):
            if scores is not None or classes is not None:
                raise InvalidError("a Result has its own scores and classes: give it alone")
            return np.array(self._native.update_result(xyxy), np.int64)
        if scores is None:
            raise InvalidError("give update(xyxy, scores, classes), or update(result)")
        boxes = _numbers("xyxy", xyxy, np.float32)
        if boxes.shape == (0,):
            boxes = boxes.reshape(0, 4)
        if boxes.ndim != 2 or boxes.shape[1] != 4:
            raise InvalidError(f"'xyxy' must be N x 4: left, top, right and bottom, not {boxes.shape}")
        numbers = self._native.update_arrays(
            boxes, _column("scores", scores, len(boxes), np.float32), _class_indices(classes, len(boxes))
        )
        return np.array(numbers, np.int64)

    def drop_weak(self, result: Result) -> None:
        """Removes the boxes that have no track, and score no more than `confidence`."""
        self._native.drop_weak(result)

    def reset(self) -> None:
        """Forgets all tracks, and numbers from 1 again."""
        self._native.reset()
