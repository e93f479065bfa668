"""`assay run` on video, with the real ffmpeg."""

import json
import os
import pty
import re
import signal
import socket
import subprocess

import numpy as np
import pytest
from support import files_in, lines_of, pixels

COLORS = np.eye(3, dtype=np.uint8) * 255


def ffmpeg(*arguments, **options):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def film(path, *flags, count=30, size=(65, 33)):
    """Red, green and blue in turn, at 10 frames a second."""
    frames = b"".join(np.tile(COLORS[i % 3], size[0] * size[1]).tobytes() for i in range(count))
    raw = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*size), "-r", 10, "-i", "-")
    ffmpeg(*raw, *flags, f"file:{path}", input=frames)
    return path


def probe(path):
    entries = "stream=width,height,nb_read_frames,avg_frame_rate"
    command = ["ffprobe", "-v", "error", "-count_frames", "-show_entries", entries, "-of", "json", path]
    (stream,) = json.loads(subprocess.check_output(command))["streams"]
    return stream["width"], stream["height"], int(stream["nb_read_frames"]), stream["avg_frame_rate"]


def best_classes(result):
    return [line["classes"][0]["index"] for line in lines_of(result) if "error" not in line]


@pytest.mark.parametrize("name", ["a.mp4", "A.MKV", "-x: $(y) %d.avi", "concat:a.mov"])
def test_every_frame_gets_its_result_in_order(assay, engines, tmp_path, name):
    film(tmp_path / name)
    result = assay("run", "--json", engines / "classifier.assay", "--", name, cwd=tmp_path)
    assert best_classes(result) == [0, 1, 2] * 10
    assert [(line["input"], line["frame"], line["time_s"]) for line in lines_of(result)] == [
        (name, i, i / 10) for i in range(30)
    ]


def test_a_varying_rate_neither_repeats_nor_loses_frames(assay, engines, tmp_path):
    video = film(tmp_path / "a.mkv", "-vf", "setpts=N*N/10/TB", "-fps_mode", "passthrough")
    result = assay("run", engines / "classifier.assay", video, "--json", "-o", tmp_path / "b.mp4")
    assert best_classes(result) == [0, 1, 2] * 10
    assert [line["time_s"] for line in lines_of(result)] == pytest.approx(
        [n * n / 10 for n in range(30)], abs=0.101
    )
    assert probe(tmp_path / "b.mp4")[2] == round(10 * lines_of(result)[-1]["time_s"]) + 1


def test_joined_clips_of_two_sizes_and_a_time_lapse(assay, engines, tmp_path):
    clips = [
        film(tmp_path / "a.h264", "-pix_fmt", "yuv420p", size=size).read_bytes()
        for size in [(64, 32), (128, 96)]
    ]
    (tmp_path / "joined.h264").write_bytes(b"".join(clips))
    film(tmp_path / "slow.mp4", "-vf", "setpts=50*PTS", "-r", "1/5", count=3)
    for name, expected in [("joined.h264", [0, 1, 2] * 20), ("slow.mp4", [0, 1, 2])]:
        assert best_classes(assay("run", engines / "classifier.assay", tmp_path / name, "--json")) == expected


def test_colours_and_the_pixels_shape_are_kept(assay, engines, tmp_path):
    source = ("-f", "lavfi", "-i", "color=0x1ebe3c:1280x720:d=0.08,format=rgb24,setsar=2", "-c:v", "ffv1")
    ffmpeg(*source, tmp_path / "a.mkv")
    assay("run", engines / "classifier.assay", tmp_path / "a.mkv", "-o", tmp_path / "b.mp4")
    ffmpeg(
        "-i",
        tmp_path / "b.mp4",
        "-vf",
        "scale=iw*sar:ih:in_color_matrix=bt709",
        "-frames:v",
        1,
        tmp_path / "b.png",
    )
    assert pixels(tmp_path / "b.png").shape == (720, 2560, 3)
    np.testing.assert_allclose(pixels(tmp_path / "b.png")[-1, -1], [30, 190, 60], atol=4)


def test_a_closed_pipe_leaves_a_playable_file(program, engines, tmp_path):
    command = [program, "run", engines / "classifier.assay", film(tmp_path / "a.mp4", count=3000), "--json"]
    with subprocess.Popen([*command, "-o", tmp_path / "b.mp4"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
    assert process.returncode == -signal.SIGPIPE
    assert 0 < probe(tmp_path / "b.mp4")[2] < 3000


@pytest.mark.parametrize("name", ["out.mp4", "out.webm", "out.avi"])
def test_an_annotated_video(assay, engines, tmp_path, name):
    result = assay("run", engines / "detector.assay", film(tmp_path / "a.mp4"), "-o", tmp_path / name)
    assert "30 frames in" in result.stderr
    assert probe(tmp_path / name) == (66, 34, 30, "10/1")
    assert files_in(tmp_path) == ["a.mp4", name]


def test_a_folder_gets_overlays_and_masks_and_a_turned_video_is_upright(assay, engines, tmp_path):
    (tmp_path / "other").mkdir()
    ffmpeg(
        "-display_rotation",
        90,
        "-i",
        film(tmp_path / "a.mp4", count=2),
        "-c",
        "copy",
        tmp_path / "other/a.mp4",
    )
    assay("run", engines / "shapes.assay", "a.mp4", "other/a.mp4", "-o", "out", cwd=tmp_path)
    assert files_in(tmp_path / "out") == [
        f"{stem}_{rest}"
        for stem in ("a-2", "a")
        for rest in ("frames/000000_mask.png", "frames/000001_mask.png", "overlay.mp4")
    ]
    assert pixels(tmp_path / "out/a-2_frames/000001_mask.png").shape == (65, 33)


def test_the_shared_video_equals_its_frames_as_pictures(assay, yolo, shared_data, tmp_path):
    video = shared_data / "video/car-detection.mp4"
    lines = lines_of(assay("run", yolo, video, "--json"))
    assert [line["frame"] for line in lines] == list(range(377))
    ffmpeg("-i", video, "-vf", "select=not(mod(n\\,20))", "-fps_mode", "passthrough", tmp_path / "%d.png")
    boxes = [line["boxes"] for line in lines_of(assay("run", yolo, tmp_path, "--json"))]
    assert [line["boxes"] for line in lines[::20]] == boxes
    assert any(boxes)


def test_a_cut_video_keeps_its_frames_and_the_next_is_still_run(assay, engines, tmp_path):
    whole = film(tmp_path / "a.mkv", "-c:v", "ffv1", count=90)
    (tmp_path / "cut.mkv").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    (tmp_path / "text.mp4").write_text("no video")
    inputs = ("cut.mkv", "text.mp4", "gone.mp4", "a.mkv")
    result = assay("run", engines / "classifier.assay", *inputs, "--json", cwd=tmp_path, status=2)
    cut, text, gone = (line["error"] for line in lines_of(result) if "error" in line)
    assert "cut or damaged" in cut
    assert "cannot read a frame of 'text.mp4'" in text
    assert "does not exist" in gone
    assert 90 < len(best_classes(result)) < 180


@pytest.mark.parametrize(
    ("engine", "arguments", "phrase"),
    [
        ("classifier", ("a.mp4", "-o", "a.mp4"), "would overwrite an input"),
        ("classifier", ("a.mp4", "-o", "a.m4v"), "cannot write a video to"),
        ("classifier", ("a.mp4", "b.jpg"), "'b.jpg' is no video"),
        ("classifier", ("/dev/video99",), "there is no camera"),
        ("arithmetic", ("a.mp4",), "has no recipe"),
    ],
)
def test_mistakes(assay, engines, tmp_path, engine, arguments, phrase):
    film(tmp_path / "a.mp4", count=1)
    assert phrase in assay("run", engines / f"{engine}.assay", *arguments, cwd=tmp_path, status=2).stderr


def test_without_ffmpeg(assay, engines, tmp_path):
    arguments = ("run", engines / "classifier.assay", film(tmp_path / "a.mp4"))
    assert "needs the ffmpeg program" in assay(*arguments, env={"PATH": str(tmp_path)}, status=2).stderr


@pytest.fixture
def stream(program, engines, tmp_path):
    """Starts `assay run` on an address of our own. Returns it, and the connection that it has made."""

    def start(*flags):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(60)
            address = f"tcp://me:hunter2@127.0.0.1:{listener.getsockname()[1]}"
            command = [program, "run", engines / "shapes.assay", address, "--json", *flags]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = subprocess.Popen(
                command, start_new_session=True, env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
            )
            return process, listener.accept()[0]

    return start


def test_a_live_source_drops_stale_frames_and_counts_them(stream, tmp_path):
    process, connection = stream("-o", tmp_path / "out.mp4")
    with connection:
        connection.sendall(
            film(tmp_path / "a.ts", "-pix_fmt", "yuv420p", count=500, size=(64, 32)).read_bytes()
        )
    printed, said = process.communicate()
    lines = [json.loads(line) for line in printed.splitlines()]
    dropped = sum(line["dropped"] for line in lines)
    assert (process.returncode, len(lines) + dropped, lines[-1]["frame"]) == (0, 500, 499)
    assert dropped > 0
    assert f"{dropped} stale ones were dropped" in said
    assert "hunter2" not in printed + said
    assert probe(tmp_path / "out.mp4")[2] == 500 - lines[0]["frame"]


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_leaves_a_playable_file(stream, tmp_path):
    process, connection = stream("-o", tmp_path / "out.mp4")
    with connection:
        connection.sendall(
            film(tmp_path / "a.ts", "-pix_fmt", "yuv420p", count=500, size=(64, 32)).read_bytes()
        )
        first = process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        last = (first + process.stdout.read()).splitlines()[-1]
        process.communicate()
    assert process.returncode == -signal.SIGINT
    assert probe(tmp_path / "out.mp4")[2] == json.loads(last)["frame"] + 1 - json.loads(first)["frame"]


def test_a_terminal_gets_a_bar(program, engines, tmp_path):
    ours, theirs = pty.openpty()
    command = [
        program,
        "run",
        engines / "shapes.assay",
        film(tmp_path / "a.mp4", count=200),
        "-o",
        tmp_path / "b.mp4",
    ]
    subprocess.run(command, stderr=theirs, check=True, timeout=120)
    assert re.search(rb"\r\x1b\[K\x1b\[\?7l\[#* *\] +\d+%", os.read(ours, 1 << 16))
