"""`assay run --track` and `--stride` on video, with the real ffmpeg."""

import numpy as np
from support import files_in, lines_of
from test_video import ffmpeg, film, probe


def test_each_video_is_tracked_anew_in_frame_order(assay, engines, tmp_path):
    for name, color in [("a", "red"), ("b", "lime")]:
        ffmpeg("-f", "lavfi", "-i", f"color={color}:s=64x64:r=10:d=4", tmp_path / f"{name}.mp4")
    flags = ("--mot", "tracks", "-o", "out", "--threads", 4)
    assay("run", engines / "detector.assay", "a.mp4", "b.mp4", *flags, cwd=tmp_path)
    assert files_in(tmp_path / "tracks") == ["a.txt", "b.txt"]
    for name in "ab":
        rows = np.loadtxt(tmp_path / f"tracks/{name}.txt", delimiter=",")
        assert rows[:, :2].tolist() == [[frame + 1, 1] for frame in range(40)]
        assert probe(tmp_path / f"out/{name}_overlay.mp4")[2] == 40


def test_stride_keeps_frame_numbers_and_the_videos_length(assay, engines, tmp_path):
    flags = ("--stride", 3, "--track", "--json", "-o", tmp_path / "b.mp4")
    lines = lines_of(assay("run", engines / "detector.assay", film(tmp_path / "a.mp4"), *flags))
    assert [(line["frame"], line["time_s"], line["dropped"]) for line in lines] == [
        (frame, frame / 10, 0) for frame in range(0, 30, 3)
    ]
    assert probe(tmp_path / "b.mp4")[2:] == (10, "10/3")
    assert [[box["track"] for box in line["boxes"]] for line in lines] == [[1]] * 10
