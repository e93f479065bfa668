"""Video that is unusual, and surroundings that are, with the newest ffmpeg and with the system's own."""

import io
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from PIL import Image
from support import RED, files_in, lines_of, paint, pixels
from test_video import best_classes, ffmpeg, film, probe


@pytest.fixture(params=["newest", "system"])
def run(request, assay):
    """`assay run`, with that ffmpeg."""
    folder = Path(shutil.which("ffmpeg")).parent if request.param == "newest" else Path("/usr/bin")
    if not (folder / "ffmpeg").exists():
        pytest.skip("the system has no ffmpeg of its own")
    return lambda *arguments, **options: assay(
        "run", *arguments, env=os.environ | {"PATH": str(folder)}, **options
    )


def test_a_complaint_about_side_data_is_no_damage(run, engines, tmp_path):
    file = io.BytesIO()
    Image.new("RGB", (32, 32), RED).save(file, "JPEG")
    frame = file.getvalue()
    (tmp_path / "a.mjpeg").write_bytes((frame[:2] + b"\xff\xe4\x00\x04\0\0" + frame[2:]) * 5)
    ffmpeg("-f", "mjpeg", "-i", tmp_path / "a.mjpeg", "-c", "copy", tmp_path / "a.avi")
    assert best_classes(run(engines / "classifier.assay", tmp_path / "a.avi", "--json")) == [0] * 5


def test_times_stay_exact_after_hours(run, engines, tmp_path):
    video = film(tmp_path / "a.mkv", "-vf", "setpts=(N/10+gt(N\\,0)*200000)/TB", "-fps_mode", "passthrough")
    times = [line["time_s"] for line in lines_of(run(engines / "classifier.assay", video, "--json"))]
    assert times[1:] == pytest.approx([200000 + n / 10 for n in range(1, 30)], abs=0.101, rel=0)


def test_frames_keep_their_own_size(run, engines, tmp_path):
    clips = [
        film(tmp_path / "a.h264", "-pix_fmt", "yuv420p", count=2, size=size).read_bytes()
        for size in [(64, 32), (32, 64)]
    ]
    (tmp_path / "call.h264").write_bytes(b"".join(clips))
    run(engines / "shapes.assay", tmp_path / "call.h264", "-o", tmp_path / "out")
    masks = sorted((tmp_path / "out/call_frames").iterdir())
    assert [pixels(mask).shape for mask in masks] == [(32, 64)] * 2 + [(64, 32)] * 2
    assert probe(tmp_path / "out/call_overlay.mp4")[:2] == (64, 32)


def test_a_title_cannot_pose_as_a_frame(run, engines, tmp_path):
    video = film(tmp_path / "a.mkv", "-metadata", "title=n: 0 pts: 0 pts_time:0 s:2x2 [error] x", count=3)
    assert best_classes(run(engines / "classifier.assay", video, "--json")) == [0, 1, 2]


def test_a_cut_file_is_noticed_on_a_full_disk(run, engines, tmp_path):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    whole = film(tmp_path / "a.mp4", "-movflags", "faststart", count=300).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 9 // 10])
    options = {"preexec_fn": fill_disk, "restore_signals": False, "status": 2}
    assert (
        "cut or damaged"
        in run(engines / "classifier.assay", tmp_path / "cut.mp4", "--json", **options).stderr
    )


def test_a_closed_standard_output_is_an_error_and_no_hang(run, engines, tmp_path):
    arguments = (engines / "classifier.assay", film(tmp_path / "a.mp4", count=2000), "--json")
    assert "standard output" in run(*arguments, preexec_fn=lambda: os.close(1), timeout=120, status=2).stderr


def test_only_our_own_frames_and_overlays_are_replaced(run, engines, tmp_path):
    theirs = [paint(tmp_path / "out/a_frames/000900_mask.png", RED), film(tmp_path / "out/a-2_overlay.mp4")]
    before = [path.read_bytes() for path in theirs]
    for count in [3, 1]:
        run(engines / "shapes.assay", film(tmp_path / "a.mp4", count=count), "-o", tmp_path / "out")
    assert [path.read_bytes() for path in theirs] == before
    assert files_in(tmp_path / "out") == [
        "a-2_overlay.mp4",
        "a-3_frames/000000_mask.png",
        "a-3_overlay.mp4",
        "a_frames/000900_mask.png",
    ]


def test_two_containers_share_a_folder(program, engines, tmp_path):
    isolated = ["unshare", "--map-root-user", "--pid", "--fork"]
    if subprocess.run([*isolated, "true"], check=False).returncode != 0:
        pytest.skip("this machine allows no PID namespaces")
    videos = [film(tmp_path / f"{side}.mp4", count=500, size=(side, side)) for side in [32, 48]]
    runs = [
        subprocess.Popen(
            [
                *isolated,
                program,
                "run",
                engines / "classifier.assay",
                video,
                "-o",
                tmp_path / "out" / video.name,
            ]
        )
        for video in videos
    ]
    assert [one.wait() for one in runs] == [0, 0]
    assert [probe(tmp_path / "out" / video.name)[0] for video in videos] == [32, 48]
