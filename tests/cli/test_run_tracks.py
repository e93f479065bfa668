"""`assay run` with --track, --mot, --stride and --classes.

The tiny detector's best red box scores 0.9 times the picture's red, and its green one 0.4 times the green.
"""

import numpy as np
import pytest
from support import BLUE, GREEN, RED, files_in, lines_of, paint

FAINT_RED, YELLOW = (45, 0, 0), (255, 255, 0)


def frames(folder, *colors):
    for index, color in enumerate(colors):
        paint(folder / f"{index}.png", color)
    return folder


def tracks_of(result):
    return [[box["track"] for box in line["boxes"]] for line in lines_of(result) if "error" not in line]


def rows_of(path):
    return np.loadtxt(path, delimiter=",", ndmin=2)


def test_weak_boxes_show_only_while_they_continue_a_track(assay, detector, tmp_path):
    folder = frames(tmp_path / "a", FAINT_RED, RED, RED, FAINT_RED, BLUE, FAINT_RED, RED)
    assert tracks_of(assay("run", detector, folder, "--track", "--json")) == [[], [-1], [1], [1], [], [], [1]]
    lowered = assay("run", detector, folder, "--track", "--json", "--confidence", 0.12)
    assert tracks_of(lowered) == [[1], [1], [1], [1], [], [1], [1]]
    assert "track 1" in assay("run", detector, folder, "--track").stdout


def test_each_folder_starts_anew(assay, detector, tmp_path):
    frames(tmp_path / "in/one/img1", RED, YELLOW, YELLOW)
    frames(tmp_path / "in/two.b", GREEN)
    frames(tmp_path / "other/one", BLUE)
    assay("run", detector, tmp_path / "in", tmp_path / "other", "--mot", tmp_path / "out")
    assert files_in(tmp_path / "out") == ["one-2.txt", "one.txt", "two.b.txt"]
    assert rows_of(tmp_path / "out/one.txt")[:, :2].tolist() == [[1, 1], [2, 1], [3, 1], [3, 2]]
    np.testing.assert_allclose(
        rows_of(tmp_path / "out/two.b.txt"), [[1, 1, 4, 4, 16, 16, 0.4, -1, -1, -1]], atol=1e-5
    )


def test_frames_are_tracked_in_order_on_many_threads(assay, detector, tmp_path):
    folder = frames(tmp_path / "a", *[RED, RED, BLUE, GREEN] * 40)
    (folder / "50.png").write_bytes(b"broken")
    for threads in (1, 6):
        flags = ("--mot", tmp_path / f"{threads}.txt", "-o", tmp_path / "out", "--threads", threads)
        assay("run", detector, folder, *flags, status=2)
    assert (tmp_path / "1.txt").read_text() == (tmp_path / "6.txt").read_text()
    assert rows_of(tmp_path / "6.txt")[:, :2].tolist() == [[i + 1, 1] for i in range(160) if i % 4 < 2]


def test_stride_keeps_each_folders_frame_numbers(assay, detector, tmp_path):
    frames(tmp_path / "in/a", *[RED] * 5)
    frames(tmp_path / "in/b", *[RED] * 3)
    result = assay("run", detector, tmp_path / "in", "--stride", 2, "--mot", tmp_path / "out", "--json")
    names = [line["input"][-7:-4] for line in lines_of(result)]
    assert names == ["a/0", "a/2", "a/4", "b/0", "b/2"]
    assert rows_of(tmp_path / "out/a.txt")[:, 0].tolist() == [1, 3, 5]


def test_only_our_own_unedited_tracks_are_replaced(assay, detector, tmp_path):
    folder, path = frames(tmp_path / "a", RED, RED, RED), tmp_path / "gt.txt"
    for _ in range(2):
        assay("run", detector, folder, "--track", "-o", path)
    ours = path.read_text()
    rows = ours.splitlines(keepends=True)
    for text in [
        "1,1,399,182,121,229,1,-1,-1,-1\n",
        ours.replace("2,1,", "2,7,"),
        rows[0] + rows[2],
        "x" * 999,
    ]:
        path.write_text(text)
        assert "may hold labels" in assay("run", detector, folder, "--mot", path, status=2).stderr
        assert path.read_text() == text
    assert files_in(tmp_path) == ["a/0.png", "a/1.png", "a/2.png", "gt.txt"]


@pytest.mark.parametrize(
    ("flags", "labels"),
    [
        (["green"], ["green"]),
        (["0"], ["red"]),
        (["blue, 1"], ["green"]),
        (["1", "--classes", "red"], ["red", "green"]),
    ],
)
def test_classes_are_names_or_numbers(assay, detector, tmp_path, flags, labels):
    (line,) = lines_of(
        assay("run", detector, "--classes", *flags, paint(tmp_path / "a.png", YELLOW), "--json")
    )
    assert [box["label"] for box in line["boxes"]] == labels


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--classes", "gren"], "no class 'gren' (did you mean 'green'?)"),
        (["--classes", "3"], "--classes: '3' is not a whole number from 0 to 2"),
        (["--classes", "red,"], "no class ''"),
        (["--stride", "0"], "--stride"),
        (["--mot", "a.json"], "a folder or a .txt file"),
        (["b", "--mot", "a.txt"], "2 videos or folders"),
    ],
)
def test_bad_flags_are_named(assay, detector, tmp_path, flags, message):
    frames(tmp_path / "a", RED)
    frames(tmp_path / "b", RED)
    assert message in assay("run", detector, "a", *flags, status=2, cwd=tmp_path).stderr


def test_only_boxes_can_be_tracked(assay, classifier, tmp_path):
    result = assay("run", classifier, frames(tmp_path, RED), "--track", status=2)
    assert "tracking follows boxes" in result.stderr
