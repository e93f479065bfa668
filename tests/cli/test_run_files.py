"""Which files `assay run` reads and writes."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import BLUE, RED, files_in, json_of, lines_of, paint, pixels


def test_the_output_folder_mirrors_the_input_folder(assay, segmenter, tmp_path):
    paint(tmp_path / "in/a.jpg", RED)
    paint(tmp_path / "in/below/a.v2.png", RED)
    lines = lines_of(assay("run", segmenter, "in/", "-o", "out", "--json", cwd=tmp_path))
    names = ["a_mask.png", "a_overlay.jpg", "below/a.v2_mask.png", "below/a.v2_overlay.jpg"]
    assert files_in(tmp_path / "out") == names
    assert [line[key] for line in lines for key in ("mask", "overlay")] == [f"out/{name}" for name in names]


def test_pictures_of_one_name_keep_their_own_results(assay, segmenter, tmp_path):
    colors = {"one/a.png": RED, "one/a.bmp": BLUE, "two/a.png": BLUE, "two/a-2.png": RED}
    for name, color in colors.items():
        paint(tmp_path / name, color)
    lines = lines_of(assay("run", segmenter, "one", "two", "-o", "out", "--json", cwd=tmp_path))
    masks = {line["input"]: line["mask"] for line in lines}
    assert len(files_in(tmp_path / "out")) == 2 * len(colors)
    assert masks["two/a-2.png"] == "out/a-2_mask.png"
    for name, color in colors.items():
        assert pixels(tmp_path / masks[name]).all() == (color == RED)


def test_an_input_is_never_overwritten(assay, segmenter, tmp_path):
    paint(tmp_path / "in/car.png", RED)
    truth = paint(tmp_path / "in/car_mask.png", BLUE).read_bytes()
    (tmp_path / "link").symlink_to("in")
    lines = lines_of(assay("run", segmenter, "in", "-o", "link", "--json", cwd=tmp_path))
    assert (tmp_path / "in/car_mask.png").read_bytes() == truth
    assert {line["mask"] for line in lines} == {"link/car-2_mask.png", "link/car_mask_mask.png"}


def test_a_data_sets_labels_survive_runs_into_its_folder(assay, segmenter, tmp_path):
    picture = paint(tmp_path / "car.png", RED)
    Image.new("L", Image.open(picture).size, 0).save(tmp_path / "car_mask.png")
    truth = (tmp_path / "car_mask.png").read_bytes()
    before = json_of(assay("eval", segmenter, tmp_path, "--json"))
    for _ in range(2):
        assert "may be a label" in assay("run", segmenter, picture, "-o", tmp_path).stderr
    assert files_in(tmp_path) == ["car-2_mask.png", "car-2_overlay.jpg", "car.png", "car_mask.png"]
    assert "may be a label" in assay("run", segmenter, picture, "-o", tmp_path / "car.jpg", status=2).stderr
    assert (tmp_path / "car_mask.png").read_bytes() == truth
    assert json_of(assay("eval", segmenter, tmp_path, "--json")) == before


def test_results_beside_their_pictures_are_neither_inputs_nor_labels(assay, segmenter, tmp_path):
    paint(tmp_path / "a.png", RED)
    for _ in range(2):
        assay("run", segmenter, tmp_path, "-o", tmp_path)
    assert files_in(tmp_path) == ["a.png", "a_mask.png", "a_overlay.jpg"]
    Image.open(tmp_path / "a_mask.png").verify()
    assert "masks that Assay wrote" in assay("eval", segmenter, tmp_path).stderr


def test_raw_pixels_for_a_float_input_are_warned_of(assay, describe, classifier, tmp_path):
    (given,) = describe(classifier)["inputs"]
    for dtype in (np.uint8, np.float32):
        np.savez(tmp_path / "a.npz", **{given["name"]: np.ones([1, *given["shape"][1:]], dtype)})
        assert ("unscaled" in assay("run", classifier, tmp_path / "a.npz").stderr) == (dtype == np.uint8)


def test_a_missing_file_is_guessed_by_its_stem(assay, classifier, tmp_path):
    paint(tmp_path / "cut.jpg", RED)
    for name, is_near in {"cut": True, "cat.jpg": True, "nope.jpg": False}.items():
        assert ("did you mean" in assay("run", classifier, tmp_path / name, status=2).stderr) == is_near


def test_results_below_the_input_folder_are_not_run_again(assay, segmenter, tmp_path):
    paint(tmp_path / "a.png", RED)
    for _ in range(2):
        assert (
            json_of(assay("run", segmenter, ".", "-o", "out", "--json", cwd=tmp_path))["mask"]
            == "out/a_mask.png"
        )


def test_boxes_are_drawn_into_the_named_file(assay, detector, tmp_path):
    picture = paint(tmp_path / "a.png", RED, (320, 320))
    assay("run", detector, picture, "-o", tmp_path / "drawn.png")
    changed = (pixels(tmp_path / "drawn.png") != pixels(picture)).any(axis=2)
    assert changed[160, 76:84].any(), "the box's left edge"
    assert not changed[160, 160]
    assert files_in(tmp_path) == ["a.png", "drawn.png"]


@pytest.mark.parametrize(("name", "written"), [("m.png", ["m.png"]), ("m.jpg", ["m.jpg", "m_mask.png"])])
def test_a_segmenters_png_is_its_mask_and_its_jpeg_the_overlay(assay, segmenter, tmp_path, name, written):
    line = json_of(
        assay("run", segmenter, paint(tmp_path / "a.png", RED), "-o", tmp_path / "out" / name, "--json")
    )
    assert files_in(tmp_path / "out") == written
    assert (pixels(line["mask"]) == 255).all()


def test_json_has_a_mask_even_without_an_output_folder(assay, segmenter, tmp_path):
    picture = paint(tmp_path / "in/a.png", RED)
    mask = Path(json_of(assay("run", segmenter, picture, "--json", env={"TMPDIR": str(tmp_path)}))["mask"])
    assert mask.parent.parent == tmp_path
    assert (pixels(mask) == 255).all()
    assert files_in(tmp_path / "in") == ["a.png"]


def test_a_name_that_is_not_utf8_gives_valid_json_and_a_usable_mask(assay, segmenter, tmp_path):
    paint(tmp_path / os.fsdecode(b"in/caf\xe9.png"), RED)
    line = json_of(assay("run", segmenter, "in", "-o", "out", "--json", cwd=tmp_path))
    assert line["input"] == "in/caf\ufffd.png"
    assert line["mask"] == "out/caf%E9_mask.png"
    assert pixels(tmp_path / line["mask"]).all()


@pytest.mark.parametrize("name", ["[a,b]", "{}", "%%", "a b", "-a"])
def test_any_name_is_just_a_name(assay, classifier, tmp_path, name):
    paint(tmp_path / name / "a.png", RED)
    assert json_of(assay("run", "--json", "--", classifier, name, cwd=tmp_path))["input"] == f"{name}/a.png"


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_pictures(program, classifier, tmp_path):
    # A BMP is read faster than its overlay is written, so a loader without a limit would run far ahead.
    picture = paint(tmp_path / "a.bmp", RED, (1500, 1000))

    def peak_bytes(count):
        command = [program, "run", classifier, *[picture] * count, "-o", tmp_path / "out", "--threads", "2"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss * 1024

    assert peak_bytes(80) - peak_bytes(16) < 10 * picture.stat().st_size
