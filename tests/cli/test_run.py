"""What `assay run` finds, and how it says so."""

import math
import re

import numpy as np
import pytest
import tiny_models
from PIL import Image
from support import BLUE, GREEN, RED, json_of, lines_of, paint, pixels

BEST_SCORE = math.exp(4) / (math.exp(4) + 2)


def test_classes_come_best_first(assay, classifier, tmp_path):
    picture = paint(tmp_path / "a.png", (0, 255, 51))
    line = json_of(assay("run", classifier, picture, "--json"))
    weights = np.exp([4, 0.8, 0])
    assert line["input"] == str(picture)
    assert [(entry["index"], entry["label"]) for entry in line["classes"]] == [
        (1, "green"),
        (2, "blue"),
        (0, "red"),
    ]
    assert [entry["score"] for entry in line["classes"]] == pytest.approx(weights / weights.sum(), abs=1e-5)
    assert line["load_ms"] > 0
    assert line["run_ms"] > 0


@pytest.mark.parametrize(("top", "count"), [("1", 1), ("2", 2), ("99", 3), ("all", 3)])
def test_top_limits_the_classes(assay, classifier, tmp_path, top, count):
    line = json_of(assay("run", classifier, paint(tmp_path / "a.png", RED), "--top", top, "--json"))
    assert len(line["classes"]) == count


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_batches_keep_each_picture_with_its_result(assay, classifier, tmp_path, threads):
    classes = np.random.default_rng(0).integers(3, size=23).tolist()
    paths = [
        paint(tmp_path / f"{i:02}.png", [RED, GREEN, BLUE][index], (9 + i, 40 - i))
        for i, index in enumerate(classes)
    ]
    lines = lines_of(assay("run", classifier, tmp_path, paths[0], "--json", "--threads", threads))
    assert [line["input"] for line in lines] == [str(path) for path in [*paths, paths[0]]]
    assert [line["classes"][0]["index"] for line in lines] == [*classes, classes[0]]
    assert len({line["run_ms"] for line in lines[:4]}) == 1, "a batch's pictures share its time"


def test_a_broken_picture_is_reported_and_the_rest_are_done(assay, classifier, tmp_path):
    paint(tmp_path / "a.png", RED)
    (tmp_path / "b.png").write_bytes((tmp_path / "a.png").read_bytes()[:60])
    paint(tmp_path / "c.png", BLUE)
    (tmp_path / "notes.txt").write_text("not a picture")

    result = assay("run", classifier, tmp_path, "--json", status=2)
    first, broken, last = lines_of(result)
    assert (first["classes"][0]["label"], last["classes"][0]["label"]) == ("red", "blue")
    assert broken.keys() == {"input", "error"}
    assert "b.png" in broken["error"]
    assert broken["error"] in result.stderr

    result = assay("run", classifier, tmp_path, status=2)
    assert "c.png" in result.stdout
    assert "1 failed" in result.stderr
    assert "notes.txt" not in result.stdout + result.stderr


def test_boxes_are_in_the_pictures_pixels(assay, detector, tmp_path):
    (box,) = json_of(assay("run", detector, paint(tmp_path / "a.png", RED, (96, 96)), "--json"))["boxes"]
    assert (box["index"], box["label"]) == (0, "red")
    assert box["score"] == pytest.approx(0.9, abs=1e-4)
    assert box["xyxy"] == pytest.approx([24, 24, 72, 72], abs=1e-3)


@pytest.mark.parametrize(
    ("flags", "scores"),
    [
        ([], [0.9, 0.4]),
        (["--confidence", 0.5], [0.9]),
        (["--confidence", 0.95], []),
        (["--iou", 0.8], [0.9, 0.6, 0.4]),
    ],
)
def test_thresholds_apply_at_run_time(assay, detector, tmp_path, flags, scores):
    yellow = paint(tmp_path / "a.png", (255, 255, 0))
    boxes = json_of(assay("run", detector, yellow, "--json", *flags))["boxes"]
    assert [box["score"] for box in boxes] == pytest.approx(scores, abs=1e-4)


def test_a_flag_of_another_task_warns(assay, classifier, tmp_path):
    result = assay("run", classifier, paint(tmp_path / "a.png", RED), "--iou", 0.5)
    assert "warning: --iou has no effect" in result.stderr


def test_the_mask_has_the_pictures_size(assay, segmenter, tmp_path):
    picture = Image.new("RGB", (128, 50), BLUE)
    picture.paste(RED, (0, 0, 32, 50))
    picture.save(tmp_path / "a.png")
    expected = np.zeros((50, 128))
    expected[:, :32] = 255
    line = json_of(assay("run", segmenter, tmp_path / "a.png", "-o", tmp_path / "out", "--json"))
    np.testing.assert_array_equal(pixels(line["mask"]), expected)

    line = json_of(
        assay("run", segmenter, tmp_path / "a.png", "-o", tmp_path / "out", "--json", "--confidence", 0.9)
    )
    assert not pixels(line["mask"]).any()


def test_the_table_has_times_and_results(assay, classifier, detector, segmenter, tmp_path):
    paint(tmp_path / "red.png", RED)
    paint(tmp_path / "blue.png", BLUE)

    def rows(engine, *flags):
        heading, *lines = assay(
            "run", engine, "red.png", "blue.png", *flags, cwd=tmp_path
        ).stdout.splitlines()
        assert re.split(r"  +", heading) == ["input", "load ms", "run ms", "result"]
        return [re.fullmatch(r"\w+\.png +\d+\.\d +\d+\.\d  (.*)", line)[1] for line in lines]

    assert rows(classifier, "--top", 1) == [f"{BEST_SCORE:.3f}  red", f"{BEST_SCORE:.3f}  blue"]
    assert rows(detector) == ["0.900  red  [16, 16, 48, 48]", "nothing found"]
    assert rows(segmenter) == ["foreground 100.0%", "background 100.0%"]


def test_the_tensor_task_gives_raw_outputs_and_the_transform(assay, make_engine, model, tmp_path):
    engine = make_engine(model, recipe='task = "tensor"\n[input]\nfit = "letterbox"\npad = 0')
    line = json_of(
        assay("run", engine, paint(tmp_path / "a.png", RED, (64, 32)), "-o", tmp_path / "out", "--json")
    )
    assert line["outputs"] == [{"name": "logits", "type": "float32", "shape": [1, 3]}]
    assert line["transform"] == {
        "picture_width": 64,
        "picture_height": 32,
        "network_width": 16,
        "network_height": 16,
        "scale_x": 0.25,
        "scale_y": 0.25,
        "offset_x": 0,
        "offset_y": 4,
    }
    np.testing.assert_allclose(np.load(line["tensors"])["logits"], [[2, 0, 0]], atol=1e-5)


@pytest.mark.parametrize("count", [1, 4, 11])
def test_arrays_are_bound_by_name(assay, arithmetic, tmp_path, count):
    left, right = np.random.default_rng(0).random((2, count, 4), np.float32)
    np.savez(tmp_path / "in.npz", left=left, right=right)
    line = json_of(assay("run", arithmetic, "in.npz", "-o", "out.npz", "--json", cwd=tmp_path))
    outputs = np.load(tmp_path / "out.npz")
    np.testing.assert_array_equal(outputs["difference"], left - right)
    np.testing.assert_array_equal(outputs["total"], left + right)
    assert (line["input"], line["tensors"]) == ("in.npz", "out.npz")
    assert f"total float32 [{count}, 4]" in assay("run", arithmetic, tmp_path / "in.npz").stdout


def test_arrays_bypass_the_recipe(assay, classifier, tmp_path):
    np.savez(tmp_path / "in.npz", image=np.full((2, 3, 16, 16), 0.5, np.float32))
    assay("run", classifier, tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["logits"], np.full((2, 3), 2), rtol=1e-5)


def test_names_and_labels_cannot_act_on_the_terminal(assay, make_engine, tmp_path):
    recipe = 'task = "classify"\nlabels = ["\\u001b[2J", "\\u009b2J", "grün"]'
    engine = make_engine(tiny_models.classifier, recipe=recipe)
    paint(tmp_path / "\x1b[31m\n.png", RED)
    result = assay("run", engine, tmp_path, "\x1b[1m.png", status=2)
    shown = result.stdout + result.stderr + assay("inspect", engine).stdout
    assert not {"\x1b", "\x9b"} & set(shown)
    assert all(text in shown for text in [r"\x1B[31m\x0A.png", r"\x1B[1m.png", r"\x1B[2J", "grün"])
