"""assay eval: the table of classes, the worst, --against and --report."""

import base64
import io
import os
import pty
import re
import subprocess

import numpy as np
import pytest
import tiny_models
import tiny_policies
from PIL import Image
from support import BLUE, GREEN, RED, json_of, paint
from test_box_tasks import model_of
from test_depth_and_embeddings import brightness


@pytest.fixture
def score(assay):
    return lambda *arguments: json_of(assay("eval", *arguments, "--json"))


@pytest.fixture
def colors(tmp_path):
    """Of three blue pictures, one is a dim red, and one is green."""
    for name, color in [
        ("red/1", RED),
        ("green/1", GREEN),
        ("blue/1", BLUE),
        ("blue/2", (100, 0, 0)),
        ("blue/3", GREEN),
    ]:
        paint(tmp_path / f"data/{name}.png", color)
    return tmp_path / "data"


def columns(report, *keys):
    return {row["name"]: pytest.approx([row[key] for key in keys]) for row in report["classes"]}


def cells(report):
    return {(cell["truth"], cell["found"]): cell["count"] for cell in report["confusion"]}


def pictures_in(page):
    found = re.findall(r'src="data:image/jpeg;base64,([^"]+)"', page.read_text())
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(one)))).astype(int) for one in found]


def test_a_classifier_has_precision_and_recall_by_its_best_class(assay, score, classifier, colors):
    report = score(classifier, colors)
    assert columns(report, "count", "precision", "recall", "f1", "score") == {
        "red": [1, 1 / 2, 1, 2 / 3, 1],
        "green": [1, 1 / 2, 1, 2 / 3, 1],
        "blue": [3, 1, 1 / 3, 1 / 2, 1 / 3],
    }
    # Pure colours score 0.9647. Only red's mistake is less sure, so only it can be cut off.
    assert columns(report, "best_confidence", "best_f1") == {
        "red": [0.964, 1],
        "green": [0.964, 2 / 3],
        "blue": [0.964, 1 / 2],
    }
    assert cells(report) == {(name, name): 1 for name in tiny_models.COLORS} | {
        ("blue", "red"): 1,
        ("blue", "green"): 1,
    }
    assert re.search(
        r"blue +3 +1.000 +0.333 +0.3333 +0.964 +0.500\n", assay("eval", classifier, colors).stdout
    )


def test_the_worst_are_never_perfect(assay, score, classifier, colors):
    report = score(classifier, colors)
    assert [one["name"] for one in report["worst_classes"]] == ["blue"]
    assert [one["name"][-10:] for one in report["worst_samples"]] == ["blue/3.png", "blue/2.png"]
    for name in ("2", "3"):
        (colors / f"blue/{name}.png").unlink()
    assert "worst" not in assay("eval", classifier, colors).stdout


def test_boxes_are_found_missed_extra_or_of_the_wrong_class(score, detector, tmp_path):
    for name, color, label in [
        ("found", RED, "0 .5 .5 .5 .5"),
        ("wrong", (128, 0, 0), "2 .5 .5 .5 .5"),
        ("missed", BLUE, "0 .5 .5 .5 .5"),
        ("extra", GREEN, ""),
        ("faint", (0, 20, 0), ""),
    ]:
        paint(tmp_path / f"{name}.png", color)
        (tmp_path / f"{name}.txt").write_text(label)
    report = score(detector, tmp_path)
    assert cells(report) == {("red", "red"): 1, ("blue", "red"): 1, ("red", None): 1, (None, "green"): 1}
    assert columns(report, "count", "precision", "recall") == {"red": [2, 1, 0.5], "blue": [1, 0, 0]}
    assert 0.452 < report["best_confidence"] <= 0.9
    assert report["classes"][1]["best_confidence"] is None
    worst = {one["name"].removeprefix(f"{tmp_path}/") for one in report["worst_samples"]}
    assert worst == {"wrong.png", "missed.png", "extra.png"}


def test_masks_are_counted_in_pixels(score, segmenter, tmp_path):
    picture, mask = np.full((32, 32, 3), BLUE, np.uint8), np.zeros((32, 32), np.uint8)
    picture[:, :16], mask[:, 4:28] = RED, 255
    Image.fromarray(picture).save(tmp_path / "a.png")
    Image.fromarray(mask).save(tmp_path / "a_mask.png")
    report = score(segmenter, tmp_path, "--report", tmp_path / "r.html")
    assert list(columns(report, "count", "precision", "recall", "score").values()) == [
        [24 * 32, 0.75, 0.5, 0.6]
    ]
    truth, result = pictures_in(tmp_path / "r.html")
    assert np.abs(truth - picture)[16, 24].max() > 40 > np.abs(result - picture)[16, 24].max()


def test_embeddings_are_classed_by_their_nearest_other(score, make_engine, tmp_path):
    engine = make_engine(tiny_models.classifier, recipe='task = "embed"')
    for name, color in [
        ("a/1", RED),
        ("a/2", (255, 9, 0)),
        ("b/1", BLUE),
        ("b/2", (0, 9, 255)),
        ("b/3", (255, 99, 0)),
    ]:
        paint(tmp_path / f"data/{name}.png", color)
    report = score(engine, tmp_path / "data", "--report", tmp_path / "r.html")
    assert columns(report, "count", "precision", "recall") == {"a": [2, 2 / 3, 1], "b": [3, 1, 2 / 3]}
    assert [picture[0, 0, 1] for picture in pictures_in(tmp_path / "r.html")] == pytest.approx([99, 9], abs=3)


@pytest.mark.parametrize(
    ("task", "label"),
    [
        ("segment", "0 .1 .5 .4 .5 .4 .9 .1 .9"),
        ("obb", "0 .1 .5 .4 .5 .4 .9 .1 .9"),
        ("pose", "0 .25 .7 .3 .4 .2 .6 2 .3 .8 2"),
    ],
)
def test_each_kind_of_box_has_its_truth_drawn(score, make_engine, tmp_path, task, label):
    engine = make_engine(model_of(tmp_path, task))
    paint(tmp_path / "set/images/a.png", (0, 0, 0), (640, 320))
    (tmp_path / "set/labels").mkdir()
    (tmp_path / "set/labels/a.txt").write_text(label)
    (tmp_path / "set/data.yaml").write_text(
        "val: images\nnames: [cat, dog]\n" + "kpt_shape: [2, 3]" * (task == "pose")
    )
    assert cells(score(engine, tmp_path / "set", "--report", tmp_path / "r.html")) == {
        ("cat", None): 1,
        (None, "dog"): 1,
    }
    truth, result = pictures_in(tmp_path / "r.html")
    assert truth[280:295, 100].max() > 100 > result[280:295, 100].max()
    assert result[:, 300:].max() > 100 > truth[:, 300:].max()


def test_depth_has_pictures_and_no_classes(score, make_engine, tmp_path):
    engine = make_engine(brightness, recipe='task = "depth"')
    paint(tmp_path / "data/a.png", RED, (2000, 100))
    np.save(tmp_path / "data/a_depth.npy", np.tile(np.linspace(0, 3, 2000, dtype=np.float32), (100, 1)))
    assert "classes" not in score(engine, tmp_path / "data", "--report", tmp_path / "r.html")
    truth, _ = pictures_in(tmp_path / "r.html")
    assert truth.shape == (34, 667, 3)
    assert truth[9, 60].argmax() == 0
    assert truth[9, 660].argmax() == 2


def test_against_an_engine_of_another_size_and_class_order(assay, score, classifier, make_engine, colors):
    recipe = 'task = "classify"\nlabels = ["red", "blue", "green"]'
    other = make_engine(lambda path: tiny_models.classifier(path, (1, 3, 8, 8)), recipe=recipe)
    (colors / "blue/1.png").unlink()
    against = score(classifier, colors, "--against", other)["against"]
    assert against["metrics"] == score(other, colors)["metrics"]
    assert against["changed_classes"] == [
        {"name": "green", "score": 1, "other": 0},
        {"name": "blue", "score": 0, "other": 0.5},
    ]
    assert {one["name"].removeprefix(f"{colors}/") for one in against["changed_samples"]} == {
        "green/1.png",
        "blue/3.png",
    }
    assert min(against["engine_ms"], against["other_ms"]) > 0
    printed = assay("eval", classifier, colors, "--against", classifier, "--compare").stdout
    assert re.search(r"top1 +0.5000( +0.5000 +\+0.0000){2}\n", printed)
    assert printed.endswith("no classes differ\nno samples differ\n")


def test_against_another_task_is_refused(assay, classifier, detector, colors):
    assert (
        "the other has the task detect"
        in assay("eval", classifier, colors, "--against", detector, status=2).stderr
    )


def test_policies_are_compared_by_joint_and_step(score, make_engine, tmp_path):
    engine = make_engine(tiny_policies.policy, recipe=tiny_policies.recipe())
    other = make_engine(tiny_policies.policy, recipe=tiny_policies.recipe(rest=0.5, mean=1, std=2, high=2))
    tiny_policies.film(tmp_path / "data/frames")
    np.savetxt(tmp_path / "data/actions.csv", tiny_policies.EXECUTED, delimiter=",")
    report = score(engine, tmp_path / "data", "--against", other, "--report", tmp_path / "r.html")
    theirs = {joint["name"]: joint["score"] for joint in score(other, tmp_path / "data")["joints"]}
    assert {one["name"]: one["other"] for one in report["against"]["changed_classes"]} == theirs
    assert report["against"]["changed_samples"][0]["name"] in (tmp_path / "r.html").read_text()


def test_a_report_replaces_only_a_report(assay, classifier, colors, model, tmp_path):
    page = tmp_path / "r.html"
    page.write_text("<!doctype html>mine")
    assert "no report of Assay's" in assay("eval", classifier, colors, "--report", page, status=2).stderr
    assert page.read_text() == "<!doctype html>mine"
    assert "must end in .html" in assay("eval", classifier, colors, "--report", classifier, status=2).stderr
    page.unlink()
    assay("verify", model, "--report", page)
    assay("eval", classifier, colors, "--report", page)
    assay("eval", classifier, colors, "--report", page, "--min", "top1=1", status=1)
    assert "FAIL: top1 is 0.6000, below 1" in page.read_text()


@pytest.mark.slow
def test_a_terminal_shows_the_time_left(program, classifier, tmp_path):
    first = paint(tmp_path / "red/0.png", RED, (640, 640))
    for number in range(1, 2000):
        os.link(first, tmp_path / f"red/{number}.png")
    reader, writer = pty.openpty()
    with subprocess.Popen([program, "eval", classifier, tmp_path], stderr=writer) as process:
        os.close(writer)
        shown = os.read(reader, 4096).decode()
        process.terminate()
    os.close(reader)
    assert re.search(r"\] +\d+% +\d+ pictures.* left", shown)


def test_against_pairs_classes_by_number_where_only_the_engines_name_them(score, make_engine, tmp_path):
    paint(tmp_path / "set/images/a.png", RED)
    (tmp_path / "set/labels.txt").write_text("a.png 0")
    recipe = 'task = "classify"\nlabels = {}\ninput.color = "{}"'
    own = make_engine(tiny_models.classifier, recipe=recipe.format(["red", "green", "blue"], "rgb"))
    other = make_engine(tiny_models.classifier, recipe=recipe.format(["a", "b", "c"], "bgr"))
    changed = score(own, tmp_path / "set", "--against", other)["against"]["changed_classes"]
    assert changed == [{"name": "red", "score": 1, "other": 0}]
