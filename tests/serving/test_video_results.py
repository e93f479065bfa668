"""`engine.stream`, and a video's saved results, with the real ffmpeg."""

import csv
import pickle

import assay as module
import pytest
from support import files_in
from test_video import ffmpeg


@pytest.fixture
def video(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=red:s=64x64:r=10:d=1", tmp_path / "a.mp4")
    return tmp_path / "a.mp4"


def test_a_stream_yields_tracked_results_with_their_frames(engines, video):
    results = list(module.Engine(engines / "detector.assay").stream(video, stride=4, track=True))
    assert [(result.frame, result.tracks.tolist()) for result in results] == [(0, [1]), (4, [1]), (8, [1])]
    assert results[1].seconds == pytest.approx(0.4)
    assert results[1].plot().shape == (64, 64, 3)
    assert pickle.loads(pickle.dumps(results)) == results


def test_a_missing_video_fails_before_the_first_frame(engines, tmp_path):
    with pytest.raises(module.InvalidError, match=r"absent\.mp4"):
        module.Engine(engines / "detector.assay").stream(tmp_path / "absent.mp4")


def test_the_program_and_python_save_the_same_frames(assay, engines, video, tmp_path):
    flags = ("--stride", 4, "--track", "--save-txt", "--save-csv", "--no-overlays")
    assay("run", engines / "detector.assay", video, "-o", tmp_path / "out", *flags)
    assert files_in(tmp_path / "out/labels") == [
        ".assay-written",
        "a_1.txt",
        "a_5.txt",
        "a_9.txt",
        "classes.txt",
    ]
    module.save_csv(
        module.Engine(engines / "detector.assay").stream(video, 4, True), tmp_path / "out/ours.csv"
    )
    table = (tmp_path / "out/predictions.csv").read_text()
    assert table == (tmp_path / "out/ours.csv").read_text()
    rows = csv.DictReader(table.splitlines())
    assert [(row["frame"], row["track_id"]) for row in rows] == [("0", "1"), ("4", "1"), ("8", "1")]
