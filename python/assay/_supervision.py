"""Results for Roboflow's supervision, which Assay does not depend on."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from .errors import InvalidError, UnavailableError

if TYPE_CHECKING:
    from .results import Result


def detections_of(result: Result) -> Any:
    if not result.has_boxes:
        raise InvalidError(f"supervision's Detections hold boxes, and a '{result.task}' result has none")
    try:
        supervision = importlib.import_module("supervision")
    except ImportError as error:
        raise UnavailableError(
            f"supervision cannot be imported ({error}): pip install supervision"
        ) from error
    # These are the keys under which supervision keeps Ultralytics' names and oriented boxes.
    data: dict[str, Any] = {"class_name": result.labels.copy()}
    if (polygons := result.polygons) is not None and len(polygons):
        data["xyxyxyxy"] = polygons.copy()
    masks = result.masks
    # Annotators that need track numbers must find them in a frame without boxes too.
    is_tracked = all(box.track is not None for box in result.boxes)
    return supervision.Detections(
        xyxy=result.xyxy.copy(),
        mask=None if masks is None or not len(masks) else masks.copy(),
        confidence=result.scores.copy(),
        class_id=result.indices.copy(),
        tracker_id=result.tracks.copy() if is_tracked else None,
        data=data,
    )
