"""`assay.Tracker` beside Ultralytics' ByteTrack, scored by motmetrics."""

from types import SimpleNamespace

import motmetrics
import numpy as np
import pytest
from assay import Tracker
from ultralytics.engine.results import Boxes
from ultralytics.trackers.byte_tracker import BYTETracker
from ultralytics.utils import ROOT, YAML


def ultralytics_tracker():
    tracker = BYTETracker(SimpleNamespace(**YAML.load(ROOT / "cfg/trackers/bytetrack.yaml")))

    def update(xyxy, scores):
        numbers = np.full(len(xyxy), -1)
        for row in tracker.update(Boxes(np.column_stack([xyxy, scores, 0 * scores]), (480, 640))):
            numbers[int(row[-1])] = row[4]
        return numbers

    return update


def score(update, folder):
    """IDF1 and MOTA, on the detections' own boxes."""
    found, truth = (np.loadtxt(folder / name, delimiter=",") for name in ("det.txt", "gt.txt"))
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for frame in range(1, int(truth[:, 0].max()) + 1):
        boxes, people = found[found[:, 0] == frame], truth[truth[:, 0] == frame]
        numbers = update(np.hstack([boxes[:, 2:4], boxes[:, 2:4] + boxes[:, 4:6]]), boxes[:, 6])
        distances = 1 - motmetrics.distances.boxiou(people[:, None, 2:6], boxes[None, numbers > 0, 2:6])
        accumulator.update(people[:, 1], numbers[numbers > 0], np.where(distances > 0.5, np.nan, distances))
    return motmetrics.metrics.create().compute(accumulator, metrics=["idf1", "mota"]).to_numpy()[0]


@pytest.mark.parametrize(
    ("sequence", "published"), [("TUD-Campus", [0.660, 0.599]), ("TUD-Stadtmitte", [0.714, 0.713])]
)
def test_idf1_and_mota_are_at_least_ultralytics(shared_data, sequence, published):
    folder = shared_data / "mot" / sequence
    ours, theirs = score(Tracker().update, folder), score(ultralytics_tracker(), folder)
    print(ours, theirs)
    assert (ours >= theirs).all()
    assert (ours.round(3) >= published).all()
