"""How a result shows itself in a notebook."""

from __future__ import annotations

import base64
import tempfile
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from . import _core

if TYPE_CHECKING:
    from .results import Result

_MOST_ROWS = 20
_GREY = 114


def _drawing(result: Result) -> str:
    """On plain grey, where the picture is gone."""
    shape = (result.transform.picture_height, result.transform.picture_width, 3)
    picture = result.picture
    if picture is None or picture.shape != shape:
        picture = np.full(shape, _GREY, np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "result.jpg"
        _core.write_picture(path, (result.plot(picture, color="rgb"), _core.PixelFormat.rgb))
        data = base64.b64encode(path.read_bytes()).decode()
    return (
        f'<img alt="The result" style="max-width:100%;max-height:480px" src="data:image/jpeg;base64,{data}">'
    )


def _rows(result: Result) -> tuple[list[str], list[list[object]]]:
    if result.has_boxes:
        header = ["label", "score", "left", "top", "right", "bottom"]
        rows: list[list[object]] = [
            [box.label, f"{box.score:.2f}", *(f"{side:.0f}" for side in box.xyxy)] for box in result.boxes
        ]
        if (result.tracks >= 0).any():
            return [*header, "track"], [[*row, track] for row, track in zip(rows, result.tracks, strict=True)]
        return header, rows
    if result.has_classes:
        return ["label", "score"], [[one.label, f"{one.score:.3f}"] for one in result.classes]
    arrays = {"mask": result.mask, "depth": result.depth, "embedding": result.embedding, **result.tensors}
    return ["array", "type", "shape"], [
        [name, array.dtype, array.shape] for name, array in arrays.items() if array is not None
    ]


def html_of(result: Result) -> str:
    header, rows = _rows(result)
    count = f"{len(rows)} found" if len(rows) <= _MOST_ROWS else f"the first {_MOST_ROWS} of {len(rows)}"
    caption = f"{result.task}: {count}" if result.has_boxes or result.has_classes else result.task
    lines = ["".join(f"<th>{name}</th>" for name in header)]
    lines += ["".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in rows[:_MOST_ROWS]]
    table = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<div>{_drawing(result)}<table><caption>{caption}</caption>{table}</table></div>"
