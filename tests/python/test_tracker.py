"""`assay.Tracker`, on boxes whose owners are known."""

import subprocess
import sys

import numpy as np
import pytest
from assay import InvalidError, Tracker


def box(left, top=0):
    return [left, top, left + 40, top + 80]


def see(tracker, *lefts, score=0.9, classes=None):
    return tracker.update([box(left) for left in lefts], [score] * len(lefts), classes).tolist()


def test_numbers_follow_objects_whatever_their_order():
    tracker, random = Tracker(), np.random.default_rng(0)
    assert see(tracker, 0, 100, 200) == [1, 2, 3]
    for frame in range(1, 50):
        order = random.permutation(3)
        assert see(tracker, *(100 * order + 5 * frame)) == (order + 1).tolist()


def test_objects_that_cross_keep_their_numbers():
    tracker = Tracker()
    for frame in range(40):
        assert see(tracker, 8 * frame, 300 - 8 * frame) == [1, 2]


@pytest.mark.parametrize("score", [0.9, 0.26])
def test_a_newcomer_is_numbered_at_its_second_frame_and_a_flash_never(score):
    tracker = Tracker()
    see(tracker)
    assert see(tracker, 0, 300, score=score) == [-1, -1]
    assert see(tracker, 2, score=score) == [1]
    assert see(tracker, 4, 300, score=score) == [1, -1]


def test_a_weak_box_continues_a_track_and_starts_none():
    tracker = Tracker()
    see(tracker, 0)
    for _ in range(50):
        assert see(tracker, 0, 300, score=0.15) == [1, -1]
    assert see(tracker, 0, score=0.05) == [-1]


@pytest.mark.parametrize(("hidden", "numbers"), [(30, [1, 1]), (31, [-1, 2])])
def test_a_hidden_object_is_found_where_it_was_heading(hidden, numbers):
    tracker = Tracker()
    for frame in range(20):
        see(tracker, 6 * frame)
    for _ in range(hidden):
        tracker.update(np.zeros((0, 4)), [], [])
    assert see(tracker, 6 * (20 + hidden)) + see(tracker, 6 * (21 + hidden)) == numbers


@pytest.mark.parametrize(("by_class", "number"), [(True, -1), (False, 1)])
def test_a_track_keeps_to_its_class(by_class, number):
    tracker = Tracker(by_class=by_class)
    see(tracker, 0, classes=[2])
    assert see(tracker, 0, classes=np.float32([7])) == [number]


def test_reset_and_boxes_without_area():
    tracker = Tracker()
    see(tracker, 0, 100)
    tracker.reset()
    assert tracker.update([[5, 5, 5, 9], box(100)], [1, 1]).tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 0, 1]], [0.5]), "N x 4"),
        (([0, 0, 1, 1], [0.5]), "N x 4"),
        (([box(0), [0, 1]], [0.5, 0.5]), "rows differ"),
        (([box(0)], [0.5, 0.5]), "'scores' must have the shape"),
        (([box(0)], [0.5], []), "'classes' must have the shape"),
        (([box(0)], [0.5], ["cat"]), "real numbers"),
        (([box(0)], [0.5], [0.5]), "whole numbers"),
        (([box(0)], [0.5], [np.nan]), "whole numbers"),
        (([box(0), box(np.nan)], [0.5, 0.5]), "box 1 .* not finite"),
        (([box(1e300)], [0.5]), "not finite"),
        (([[50, 50, 10, 10]], [0.5]), "ends before it starts"),
        (([box(0)], [90]), "score 90"),
        (([box(0)], [np.nan]), "score nan"),
        (([box(0)],), "scores"),
    ],
)
def test_bad_arrays_are_named_and_change_nothing(arguments, message):
    tracker = Tracker(max_lost=0)
    see(tracker, 200)
    with pytest.raises(InvalidError, match=message):
        tracker.update(*arguments)
    assert see(tracker, 200) == [1]


@pytest.mark.parametrize("option", [{"confidence": 2}, {"min_iou": np.nan}, {"max_lost": -1}, {"trail": -1}])
def test_bad_options_are_named(option):
    with pytest.raises(InvalidError, match=next(iter(option))):
        Tracker(**option)


ENDLESS = """
import pathlib, assay, numpy as np
tracker, scores = assay.Tracker(), np.full(10, 0.9)
for frame in range(40_000):
    # One object stays for ever, and nine new ones come every other frame.
    left = 100.0 * np.arange(10) * (1 + frame // 2 % 97) + 1e5 * (frame // 2 % 97) * (np.arange(10) > 0)
    numbers = tracker.update(np.stack([left, 0 * left, left + 40, 0 * left + 80], 1), scores)
    if frame in (1_999, 39_999):
        print(pathlib.Path("/proc/self/statm").read_text().split()[1], numbers.min(), numbers.max())
"""


def test_memory_stays_flat_over_an_endless_stream():
    output = subprocess.check_output([sys.executable, "-c", ENDLESS], text=True, timeout=300)
    early, _, _, late, oldest, newest = map(int, output.split())
    assert (oldest, newest) == (1, 180_001)
    assert late - early < 64  # Pages. Two bytes kept for each track would be more.
