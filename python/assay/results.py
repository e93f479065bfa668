"""What an engine finds in a picture, as a value: with arrays, and ways to filter, draw and save it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _notebook, _supervision
from ._arrays import Color, to_frame, to_numpy, to_rgb
from ._core import Box, ClassScore
from ._origin import Origin
from ._result_list import ResultList
from .errors import InvalidError


def _read_only(rows: Any, dtype: Any, *row_shape: int) -> NDArray[Any]:
    """Writing to a copy would not change the result, so it is refused."""
    array = np.array(rows, dtype).reshape(len(rows), *row_shape)
    array.flags.writeable = False
    return array


class Result(_core.Result):
    """What an engine finds in a picture. Each array has a row for each box, or for a classifier each class.

    Results are equal if they hold the same findings, wherever their pictures came from.
    """

    def __init__(self, native: _core.Result, origin: Origin) -> None:
        super().__init__(native)
        self._origin = origin

    def __getstate__(self) -> Any:
        return super().__getstate__(), self._origin.without_pixels()

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state[0])
        self._origin = state[1]

    def __copy__(self) -> Result:
        twin = Result.__new__(Result)
        twin.__setstate__((super().__getstate__(), self._origin))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Result:
        return self.__copy__()

    def __bool__(self) -> bool:
        """Always true, even without boxes: ask `len(result)` for those."""
        return True

    def __len__(self) -> int:
        return len(self._rows())

    def __iter__(self) -> Iterator[Result]:
        return iter([self._with_rows([row]) for row in self._rows()])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Makes NumPy take a result as one object, and not as a sequence of results without end."""
        holder = np.empty((), object)
        holder[()] = self
        return holder

    def __getitem__(self, which: Any) -> Result:
        """A result with the boxes that a boolean mask, an index, a slice or a list of indices picks."""
        rows = self._rows()
        if isinstance(which, slice):
            return self._with_rows(rows[which])
        picks = to_numpy(which)
        if picks.ndim > 1 or (picks.size and picks.dtype.kind not in ("biu" if picks.ndim else "iu")):
            raise TypeError(f"index a result by a boolean mask, a number, a slice or a list, not {which!r}")
        if picks.dtype == bool and len(picks) != len(rows):
            raise IndexError(f"the mask has {len(picks)} values, but the result has {len(rows)} rows")
        places: Any = np.arange(len(rows))[np.atleast_1d(picks)] if picks.size else []
        return self._with_rows([rows[place] for place in places])

    def _rows(self) -> list[Any]:
        if not self.has_boxes and not self.has_classes:
            raise TypeError(f"a '{self.task}' result has no boxes or classes to count or choose from")
        return super().boxes if self.has_boxes else super().classes

    def _with_rows(self, rows: list[Any]) -> Result:
        chosen = Result(_core.share_result(self), self._origin)
        (_core.set_boxes if self.has_boxes else _core.set_classes)(chosen, rows)
        return chosen

    @property
    def boxes(self) -> list[Box]:
        """Best first. Changing this list changes the result."""
        return ResultList(super().boxes, Box, partial(_core.set_boxes, self))

    @boxes.setter
    def boxes(self, boxes: Iterable[Box]) -> None:
        _core.set_boxes(self, list(boxes))

    @property
    def classes(self) -> list[ClassScore]:
        """A classifier's classes, best first. Changing this list changes the result."""
        return ResultList(super().classes, ClassScore, partial(_core.set_classes, self))

    @classes.setter
    def classes(self, classes: Iterable[ClassScore]) -> None:
        _core.set_classes(self, list(classes))

    @property
    def path(self) -> str | None:
        """The picture's file, or the video; None for a picture that was in memory."""
        return self._origin.path

    @property
    def frame(self) -> int | None:
        """The index of a video's frame, from 0."""
        return self._origin.frame

    @property
    def seconds(self) -> float | None:
        """The time of a video's frame."""
        return self._origin.seconds

    @property
    def names(self) -> dict[int, str]:
        """The engine's labels, by index."""
        return dict(enumerate(self._origin.labels))

    @property
    def scores(self) -> NDArray[np.float32]:
        return _read_only([row.score for row in super().boxes or super().classes], np.float32)

    @property
    def indices(self) -> NDArray[np.int64]:
        """Each row's class."""
        return _read_only([row.index for row in super().boxes or super().classes], np.int64)

    @property
    def labels(self) -> NDArray[np.str_]:
        return _read_only([row.label for row in super().boxes or super().classes], np.str_)

    @property
    def xyxy(self) -> NDArray[np.float32]:
        """N x 4: left, top, right and bottom, in the picture's pixels."""
        return _read_only([box.xyxy for box in super().boxes], np.float32, 4)

    @property
    def xywh(self) -> NDArray[np.float32]:
        """N x 4: the centre's x and y, the width and the height."""
        first, last = np.hsplit(self.xyxy, 2)
        return _read_only(np.hstack([(first + last) / 2, last - first]), np.float32, 4)

    @property
    def xyxyn(self) -> NDArray[np.float32]:
        """`xyxy` in fractions of the picture's sides."""
        return self._in_fractions(self.xyxy)

    @property
    def xywhn(self) -> NDArray[np.float32]:
        """`xywh` in fractions of the picture's sides."""
        return self._in_fractions(self.xywh)

    def _in_fractions(self, boxes: NDArray[np.float32]) -> NDArray[np.float32]:
        sides = [self.transform.picture_width, self.transform.picture_height] * 2
        return _read_only(boxes / np.array(sides), np.float32, 4)

    @property
    def tracks(self) -> NDArray[np.int64]:
        """Each box's track number, or -1 where it has none."""
        return _read_only([-1 if box.track is None else box.track for box in super().boxes], np.int64)

    @property
    def keypoints(self) -> NDArray[np.float32] | None:
        """N x points x 3: x, y and score. None if the task has no key points."""
        points = self._parts("keypoints")
        return None if points is None else _read_only(points, np.float32, len(points[0]) if points else 0, 3)

    @property
    def masks(self) -> NDArray[np.bool_] | None:
        """N x height x width, decoded at each call. None if the task has no mask for each box."""
        masks, size = self._parts("mask"), (self.transform.picture_height, self.transform.picture_width)
        return None if masks is None else _read_only(masks, np.bool_, *size)

    @property
    def xywhr(self) -> NDArray[np.float32] | None:
        """N x 5: each oriented box's centre, size, and angle in radians. None for other tasks."""
        boxes = self._parts("xywhr")
        return None if boxes is None else _read_only(boxes, np.float32, 5)

    @property
    def polygons(self) -> NDArray[np.float32] | None:
        """N x 4 x 2: each oriented box's corners. None for other tasks."""
        corners = self._parts("polygon")
        return None if corners is None else _read_only(corners, np.float32, 4, 2)

    def _parts(self, name: str) -> list[Any] | None:
        """Returns None if the boxes lack that part. Where no box was found, every part is empty."""
        parts = [getattr(box, name) for box in super().boxes]
        return parts if self.has_boxes and all(part is not None for part in parts) else None

    @property
    def picture(self) -> NDArray[np.uint8] | None:
        """The picture in RGB, if it is still at hand: a file, a video's frame, or an array that lives on."""
        frame = self._origin.pixels()
        return None if frame is None else to_rgb(frame)

    def plot(self, picture: Any = None, *, color: Color | None = None) -> NDArray[np.uint8]:
        """An RGB copy of the result's own picture, or of the one given, with the result drawn on it."""
        frame = self._origin.pixels() if picture is None else to_frame(picture, color)
        if frame is None:
            raise InvalidError(
                "the result's picture is no longer at hand: give it, as in result.plot(picture)"
            )
        return _core.draw(frame, self)

    def save(self, path: str | os.PathLike[str], picture: Any = None, *, color: Color | None = None) -> None:
        """Writes what `plot` draws to a .png or .jpg file."""
        if Path(path).exists() and not _core.is_written_by_assay(path):
            raise InvalidError(f"'{path}' is not Assay's: remove it, or give another name")
        _core.write_picture(path, (self.plot(picture, color=color), _core.PixelFormat.rgb))

    def save_txt(self, path: str | os.PathLike[str], save_conf: bool = False) -> None:
        """Writes YOLO text, as Ultralytics does. `save_conf` ends each line with its score."""
        _core.ResultFileWriter().write(path, _core.format_yolo(self, save_conf))

    def to_txt(self, save_conf: bool = False) -> str:
        """The text that `save_txt` writes."""
        return _core.format_yolo(self, save_conf).decode()

    def to_csv(self) -> str:
        """A table with a row for each box or class. For many results, see `assay.save_csv`."""
        return os.fsdecode(_core.format_csv([(self.path or "", self.frame, self)], ""))

    def to_supervision(self) -> Any:
        """The boxes as a `supervision.Detections`. That package is imported only here."""
        return _supervision.detections_of(self)

    def _repr_html_(self) -> str:
        return _notebook.html_of(self)
