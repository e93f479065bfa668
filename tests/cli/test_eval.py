"""assay eval, on data sets as people keep them."""

import json

import numpy as np
import pytest
import tiny_policies
from PIL import Image
from support import BLUE, DEMO, GREEN, RED, json_of, paint


@pytest.fixture
def score(assay):
    return lambda *arguments, status=0: json_of(assay("eval", *arguments, "--json", status=status))


def test_class_folders_and_limits(score, classifier, tmp_path):
    for name, color in [("red/1", RED), ("Green/1", GREEN), ("2/1", BLUE), ("2/2", RED)]:
        paint(tmp_path / f"{name}.png", color)
    report = score(classifier, tmp_path, "--compare", "--min", "top1=0.75")
    assert report["metrics"] == report["source_metrics"] == {"top1": 0.75, "top5": 1}
    assert report["worst_classes"][0] == {"name": "blue", "score": 0.5}
    assert report["worst_samples"][0]["name"].endswith("2/2.png")
    assert not score(classifier, tmp_path, "--min", "top1=76%", status=1)["passed"]


@pytest.mark.parametrize(
    "text",
    [
        b"a b.png 0\nc.png 1\n",
        b"\xef\xbb\xbfa b.png\t0\r\n\r\nc.png\t1",
        b"sep=;\nfile;label\na b.png;0\n1;c.png\n",
        b"a b.png,red\rc.png, green\r",
        'file,label\n"a b.png","0"\nc.png,1\n'.encode("utf-16"),
    ],
)
def test_a_list_of_labels_loads_as_people_save_it(score, classifier, tmp_path, text):
    paint(tmp_path / "images/a b.png", RED)
    paint(tmp_path / "images/c.png", GREEN)
    (tmp_path / "labels.txt").write_bytes(text)
    report = score(classifier, tmp_path)
    assert (report["samples"], report["metrics"]["top1"]) == (2, 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("b.png 0", "there is no picture"), ("a.png", "is not a picture's name"), ("a.png 3", "out of range")],
)
def test_a_bad_class_label_is_named_by_file_and_line(assay, classifier, tmp_path, line, cause):
    paint(tmp_path / "images/a.png", RED)
    (tmp_path / "labels.txt").write_text(f"a.png 0\n{line}\n")
    error = assay("eval", classifier, tmp_path, status=2).stderr
    assert "labels.txt:2" in error
    assert cause in error


def test_labels_that_are_off_by_one_are_noticed(score, classifier, tmp_path):
    for index in range(4):
        paint(tmp_path / f"1/{index}.png", RED)
    assert "off by one" in score(classifier, tmp_path)["warnings"][0]


@pytest.fixture
def boxes(assay, detector, tmp_path):
    """A picture with its one true box as a YOLO line, and a background."""
    (box,) = json_of(assay("run", detector, paint(tmp_path / "images/a.png", RED), "--json"))["boxes"]
    paint(tmp_path / "images/b.png", (0, 0, 0))
    (tmp_path / "labels").mkdir()
    start, end = np.reshape(box["xyxy"], (2, 2)) / 64
    return [box["index"], *(start + end) / 2, *(end - start)]


@pytest.mark.parametrize("separator", [" ", "\t", ", "])
def test_yolo_labels(score, detector, boxes, tmp_path, separator):
    (tmp_path / "labels/a.txt").write_bytes(
        b"\xef\xbb\xbf" + separator.join(map(str, boxes)).encode() + b"\r\n"
    )
    report = score(detector, tmp_path)
    assert (report["samples"], report["metrics"]) == (2, pytest.approx({"map": 1, "map50": 1}))
    assert "best class only" in report["settings"]
    assert "above a confidence of 0.001" in report["settings"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a", "\n0 0.5 0.5 0.1", "a.txt:2: there are 4 values"),
        ("a", "9 0.5 0.5 0.1 0.1", "a.txt:1: the class 9 is out of range"),
        ("a", "0 32 32 8 8", "a.txt:1: 32 is not a share"),
        ("c", "0 0.5 0.5 0.1 0.1", "c.txt:1: these are the labels of no picture"),
    ],
)
@pytest.mark.usefixtures("boxes")
def test_a_bad_box_is_named_by_file_and_line(assay, detector, tmp_path, name, text, cause):
    (tmp_path / f"labels/{name}.txt").write_text(text)
    assert cause in assay("eval", detector, tmp_path, status=2).stderr


def test_masks(assay, score, demo, tmp_path):
    for path in [*(DEMO / "pictures").iterdir(), *(DEMO / "truth").iterdir()]:
        (tmp_path / path.name).symlink_to(path)
    metrics = score(demo, tmp_path)["metrics"]
    assert 0.85 < metrics["iou"] < metrics["dice"] < 1
    (tmp_path / "shapes1_mask.png").unlink()
    Image.new("I;16", (256, 192), 1).save(tmp_path / "shapes1_mask.png")
    assert "16 bits" in assay("eval", demo, tmp_path, status=2).stderr
    Image.new("L", (8, 8)).save(tmp_path / "stray_mask.png")
    assert "is the mask of no picture" in assay("eval", demo, tmp_path, status=2).stderr


def test_episodes_give_an_error_for_each_joint(score, make_engine, tmp_path):
    engine = make_engine(tiny_policies.policy, recipe=tiny_policies.recipe())
    for name in ("one", "two"):
        tiny_policies.film(tmp_path / name / "frames")
        np.savetxt(tmp_path / name / "actions.csv", tiny_policies.EXECUTED, delimiter=",")
    errors = np.abs(tiny_policies.expected_actions(tiny_policies.EXECUTED) - tiny_policies.EXECUTED).mean(0)
    report = score(engine, tmp_path, "--max", "error=0.001", status=1)
    np.testing.assert_allclose([joint["score"] for joint in report["joints"]], errors, atol=1e-5)
    assert report["samples"] == 10


def test_mobilenet_gets_88_of_125_and_is_refused_with_bgr(assay, score, shared_data, output, tmp_path):
    model, data = shared_data / "models/mobilenetv2.onnx", shared_data / "imagenet"
    assay("build", model, "--recipe", "imagenet", "--backend", "onnxruntime", "-o", output)
    assert score(output, data)["metrics"]["top1"] == pytest.approx(88 / 125)
    recipe = json.loads(assay("inspect", output, "--json").stdout)["engine"]["recipe"]
    (tmp_path / "bgr.toml").write_text(recipe.replace('"rgb"', '"bgr"'))
    assert (
        'with color = "rgb"'
        in assay("verify", output, "--recipe", tmp_path / "bgr.toml", "--samples", data, status=1).stdout
    )
