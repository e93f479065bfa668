"""Instances, poses, oriented boxes and DETR heads, on heads whose every value is known."""

import json
import math

import numpy as np
import pytest
from support import RED, files_in, json_of, paint, peak_megabytes, pixels
from tiny_heads import anchors, halves, planted, rows, ultralytics
from tiny_models import floats

POINTS = [20, 24, 0.9, 44, 40, 0.2]
HEADS = {
    "segment": {"output0": anchors([[32, 32, 32, 16, 0, 0.9, 1, 0]], [0, 0]), "output1": halves()},
    "pose": {"output0": anchors([[32, 32, 32, 16, 0, 0.9, *POINTS]], [9, 9, 0, 9, 9, 0])},
    "obb": {"output0": anchors([[32, 32, 32, 16, 0, 0.9, math.pi / 2]], [0])},
}
END_TO_END = {
    "segment": {"output0": rows([[16, 24, 48, 40, 0.9, 1, 1, 0]], [0] * 8, 300), "output1": halves()},
    "pose": {"output0": rows([[16, 24, 48, 40, 0.9, 1, *POINTS]], [0] * 12, 300)},
    "obb": {"output0": rows([[32, 32, 32, 16, 0.9, 1, math.pi / 2]], [0] * 7, 300)},
}


def model_of(folder, task, heads=HEADS, **more):
    return planted(folder / "model.onnx", heads[task], ultralytics(task, kpt_shape="[2, 3]", **more))


@pytest.fixture
def picture(tmp_path):
    """Letterboxed, its pixels are halved and moved down by 16."""
    return paint(tmp_path / "set/images/a.png", RED, (128, 64))


@pytest.fixture
def boxes(assay, gate, picture, tmp_path):
    def run(*flags):
        return json_of(assay("run", gate.engine, picture, "--json", "-o", tmp_path / "out", *flags))["boxes"]

    return run


@pytest.mark.parametrize("heads", [HEADS, END_TO_END])
class TestEitherForm:
    def test_a_mask_is_cut_to_its_box_at_the_pictures_size(self, gate, boxes, tmp_path, heads):
        gate.passes(model_of(tmp_path, "segment", heads), check="results")
        (box,) = boxes()
        assert (box["label"], box["xyxy"]) == ("dog", [32, 16, 96, 48])
        # Columns 32 to 63, rows 16 to 47, as pycocotools encodes them.
        assert box["rle"] == {"size": [64, 128], "counts": "`P2P1P1" + "0" * 61 + "`o3"}
        overlay = pixels(tmp_path / "out/a_overlay.jpg").astype(int)
        assert np.abs(overlay[40, 50] - RED).max() > 60 > np.abs(overlay[40, 80] - RED).max()

    def test_key_points_are_in_the_pictures_pixels(self, gate, boxes, tmp_path, heads):
        gate.passes(model_of(tmp_path, "pose", heads), check="results")
        assert boxes()[0]["keypoints"] == [[40, 16, 0.9], [88, 48, 0.2]]

    def test_an_oriented_box_is_enclosed(self, gate, boxes, tmp_path, heads):
        gate.passes(model_of(tmp_path, "obb", heads), check="results")
        (box,) = boxes()
        assert box["xywhr"] == pytest.approx([64, 32, 64, 32, math.pi / 2])
        assert np.allclose(box["polygon"], [[48, 64], [80, 64], [80, 0], [48, 0]], atol=1e-4)
        assert box["xyxy"] == pytest.approx([48, 0, 80, 64], abs=1e-4)


def test_crossed_boxes_do_not_suppress_each_other(gate, boxes, tmp_path):
    found = [[32, 32, 30, 6, 0.9, 0, 0.7], [32, 32, 30, 6, 0.8, 0, -0.7], [32, 32, 30, 6, 0.7, 0, 0.72]]
    gate.accepts(planted(tmp_path / "model.onnx", {"output0": anchors(found, [0])}, ultralytics("obb")))
    assert [box["score"] for box in boxes()] == [0.9, 0.8]
    assert len(boxes("--iou", 1)) == 3


def test_raw_tensors_stay_unless_the_recipe_declines_them(assay, gate, picture, tmp_path):
    model = model_of(tmp_path, "segment")
    for recipe in (None, 'task = "instances"\ninput.fit = "letterbox"'):
        gate.accepts(model, recipe=recipe)
        line = json_of(assay("run", gate.engine, picture, "--json", "-o", tmp_path / "raw.npz"))
        assert (line["transform"]["offset_y"], len(line["outputs"]), len(line["boxes"])) == (16, 2, 1)
        assert np.load(line["tensors"])["output1"].shape == (1, 2, 16, 16)
    for flag in ("--no-tensors", "--track"):
        line = json_of(assay("run", gate.engine, picture, flag, "--json", "-o", tmp_path / flag))
        assert ("tensors" in line, len(line["boxes"])) == (False, 1)
        assert files_in(tmp_path / flag) == ["a_overlay.jpg"]
    gate.accepts(model, recipe='task = "instances"\nkeep_tensors = false')
    line = json_of(assay("run", gate.engine, picture, "--json", "-o", tmp_path / "out"))
    assert not {"tensors", "transform", "outputs"} & line.keys()
    assert files_in(tmp_path / "out") == ["a_overlay.jpg"]


@pytest.mark.slow
def test_three_hundred_masks_on_a_4k_picture_take_little_memory(assay, program, gate, tmp_path):
    found = rows([[2, 16, 62, 48, 0.9, 1, 1, 0]] * 300, [0] * 8, 301)
    heads = {"segment": {"output0": found, "output1": halves()}}
    assay("build", model_of(tmp_path, "segment", heads, end2end="True"), "-o", gate.engine, "--no-verify")
    command = ["run", gate.engine, paint(tmp_path / "4k.jpg", RED, (3840, 2160)), "-o", tmp_path / "out"]
    assert len(json_of(assay(*command, "--json"))["boxes"]) == 300
    assert peak_megabytes(program, *command) < 500


def test_a_task_that_cannot_be_decoded_is_named(gate, tmp_path):
    model = planted(tmp_path / "model.onnx", HEADS["obb"], ultralytics("lanes"))
    gate.warns(model, check="recipe", naming=["'lanes'", "raw tensors"])
    cut = planted(tmp_path / "cut.onnx", {"a": halves(), "b": halves()}, ultralytics("pose"))
    gate.warns(cut, check="recipe", naming=["other outputs", "raw tensors"])


def test_semantic_models_of_one_class_and_of_hundreds(assay, gate, describe, picture, tmp_path):
    indices = np.zeros((1, 64, 64), np.uint8)
    indices[..., 32:] = 1
    model = planted(tmp_path / "one.onnx", {"output0": indices}, ultralytics("semantic", ["road"]))
    assay("build", model, "-o", gate.engine, "--no-verify")
    assert describe(gate.engine)["labels"] == ["background", "road"]
    assay("run", gate.engine, picture, "-o", tmp_path / "mask.png")
    names = [f"class{index}" for index in range(300)]
    model = planted(tmp_path / "many.onnx", {"output0": indices}, ultralytics("semantic", names))
    assay("build", model, "-o", gate.engine, "--no-verify")
    assert describe(gate.engine)["task"] == "tensor"


def test_the_pose_preset_takes_the_models_key_points(gate, boxes, tmp_path):
    gate.accepts(model_of(tmp_path, "pose"), "--recipe", "yolo-pose")
    assert len(boxes()[0]["keypoints"]) == 2


def test_a_new_preset_gives_way_to_a_file(assay, gate, describe, tmp_path):
    model = model_of(tmp_path, "obb")
    gate.accepts(model, "--recipe", "yolo-obb", cwd=tmp_path)
    assert describe(gate.engine)["labels"] == ["cat", "dog"]
    (tmp_path / "yolo-obb").write_text('task = "tensor"')
    gate.accepts(model, "--recipe", "yolo-obb", cwd=tmp_path)
    assert describe(gate.engine)["task"] == "tensor"


@pytest.mark.parametrize(
    ("task", "recipe", "status", "words"),
    [
        ("pose", 'task = "detect"\nlabels = ["a", "b"]', 1, 'fits task = \\"pose\\"'),
        ("pose", 'task = "detect"', 1, "check the recipe's task"),
        ("pose", 'task = "pose"', 2, "keypoints = [17, 3]"),
        ("pose", 'task = "pose"\nkeypoints = [3, 2]', 1, "check the recipe's keypoints"),
        ("obb", 'task = "detect"\nlabels = ["a", "b"]', 1, 'fits task = \\"obb\\"'),
        ("obb", 'task = "instances"', 2, "boxes and prototypes"),
        ("obb", 'task = "obb"\nhead = "detr"', 2, "for this task"),
        ("segment", 'task = "detect"', 2, 'set task = "instances"'),
        ("segment", 'task = "instances"\n[outputs.output1]\nlayout = "nhwc"', 2, 'set layout = "nchw"'),
    ],
)
def test_a_wrong_task_or_layout_is_named(assay, output, tmp_path, task, recipe, status, words):
    (tmp_path / "recipe.toml").write_text(recipe)
    flags = ["-o", output, "--recipe", tmp_path / "recipe.toml", "--json"]
    result = assay("build", model_of(tmp_path, task), *flags, status=status)
    assert words in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("task", "metric", "right", "wrong"),
    [
        ("segment", "mask_map", "1 .25 .25 .5 .25 .5 .75 .25 .75", "1 .5 .25 .75 .25 .75 .75 .5 .75"),
        ("pose", "pose_map", "1 .5 .5 .5 .5 .3125 .25 2 0 0 0", "1 .5 .5 .5 .5 .9 .9 2 0 0 0"),
        ("obb", "map", "1 .375 0 .625 0 .625 1 .375 1", "1 .25 .25 .75 .25 .75 .75 .25 .75"),
    ],
)
def test_eval_reads_yolo_labels(assay, gate, picture, tmp_path, task, metric, right, wrong):
    gate.accepts(model_of(tmp_path, task))
    folder = picture.parents[1]
    (folder / "labels").mkdir()
    (folder / "data.yaml").write_text(
        "val: images\nnames: [cat, dog]\n" + "kpt_shape: [2, 3]" * (task == "pose")
    )
    for line, score in ((right, 1), (wrong, 0)):
        (folder / "labels/a.txt").write_text(line)
        assert json_of(assay("eval", gate.engine, folder, "--json"))["metrics"][metric] == pytest.approx(
            score
        )
    (folder / "labels/a.txt").write_text("1 .5 .5 .5 .5")
    assert "a.txt:1: there are 5 values" in assay("eval", gate.engine, folder, status=2).stderr


@pytest.mark.parametrize(
    ("segmentation", "words"),
    [
        ([], "has no segmentation"),
        ([[1, 2, 3]], "odd count"),
        ({"size": [64, 128], "counts": "!"}, "not in COCO's encoding"),
        ({"size": [64, 128], "counts": [5]}, "add up to 5"),
        ({"size": [2, 2], "counts": [4]}, "its mask is 2x2"),
    ],
)
def test_a_bad_coco_mask_is_named(assay, gate, picture, tmp_path, segmentation, words):
    gate.accepts(model_of(tmp_path, "segment"))
    labels = {
        "images": [{"id": 1, "file_name": picture.name}],
        "categories": [{"id": 1, "name": "dog"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9], "segmentation": segmentation}
        ],
    }
    (tmp_path / "set/labels.json").write_text(json.dumps(labels))
    assert words in assay("eval", gate.engine, tmp_path / "set", status=2).stderr


QUERIES = {
    "logits": rows([[5, 4, -5], [5, -5, -5]], [-5, -5, 5], 30),
    "pred_boxes": rows([[0.5, 0.5, 0.5, 0.25]] * 2, [0.9, 0.9, 0.1, 0.1], 30),
}
DETR = 'task = "detect"\nhead = "detr"\n'


def test_detr_is_a_softmax_without_suppression(gate, boxes, tmp_path):
    model = planted(tmp_path / "model.onnx", QUERIES)
    for recipe in ('labels = ["cat", "dog"]', "output.background = 2"):
        gate.passes(model, recipe=DETR + recipe, check="results")
        found = boxes("--confidence", 0.2)
        assert [box["index"] for box in found] == [0, 0]
        assert [box["score"] for box in found] == pytest.approx([1, 1 / (1 + 1 / math.e)], abs=1e-3)
        assert found[0]["xyxy"] == [32, 24, 96, 40]
    gate.refuses(model, recipe=DETR + "output.multi_label = true", check="recipe", naming=["background = 2"])


def test_sigmoids_give_a_box_for_each_class_and_are_never_guessed(assay, gate, boxes, output, tmp_path):
    model = planted(tmp_path / "model.onnx", QUERIES | {"logits": QUERIES["logits"][..., :2].copy()})
    gate.accepts(model, recipe=DETR + "[outputs.logits]\nmulti_label = true")
    assert sorted(box["index"] for box in boxes()) == [0, 0, 1]
    assert [box["index"] for box in boxes("--classes", 1)] == [1]
    (tmp_path / "open.toml").write_text(DETR)
    error = assay("build", model, "-o", output, "--recipe", tmp_path / "open.toml", status=2).stderr
    assert "background = 1" in error
    assert "multi_label = true" in error


def test_with_a_padding_mask_fractions_are_of_the_picture(gate, boxes, tmp_path):
    model = planted(tmp_path / "model.onnx", QUERIES, extra=("pixel_mask", np.ones((1, 64, 64), np.int64)))
    inputs = 'inputs = {images.fit = "letterbox", pixel_mask.feed = "picture_mask"}\n'
    gate.accepts(model, recipe=DETR + inputs + "output.background = 2", backend="auto")
    assert boxes()[0]["xyxy"] == [32, 24, 96, 40]


@pytest.mark.parametrize(
    ("row", "more"),
    [([0.5, 0.5, 0.5, 0.25, 0.1, 0.9], {}), ([0.5, 0.5, 0.5, 0.25, 0.9, 1], {"head": "RTDETRDecoder"})],
)
def test_both_forms_of_ultralytics_rt_detr(gate, boxes, tmp_path, row, more):
    metadata = ultralytics("detect", description="Ultralytics rtdetr-l model", **more)
    gate.accepts(planted(tmp_path / "model.onnx", {"output0": rows([row], [0] * 6, 300)}, metadata))
    assert boxes() == [{"index": 1, "label": "dog", "score": 0.9, "xyxy": [32, 24, 96, 40]}]


@pytest.mark.parametrize("batch", [slice(None), 0])
def test_decoded_outputs_are_told_apart(assay, gate, boxes, output, tmp_path, batch):
    outputs = {
        "a": np.array([[0, 7, 7]])[batch],
        "b": floats([[0, 0.9, 0.8]])[batch],
        "c": rows([[10, 20, 100, 60]] * 2, [0, 0, 9, 9], 3)[batch],
    }
    model = planted(tmp_path / "model.onnx", outputs, extra=("size", floats([[1, 1]])))
    recipe = 'task = "detect"\nhead = "decoded"\n'
    gate.accepts(model, recipe=recipe + 'inputs.size.feed = "picture_size"')
    assert [(box["index"], box["xyxy"]) for box in boxes("--confidence", 0.5)] == [(7, [10, 20, 100, 60])] * 2
    (tmp_path / "bare.toml").write_text(recipe)
    error = assay("build", model, "-o", output, "--recipe", tmp_path / "bare.toml", status=2).stderr
    assert 'feed = "picture_size"' in error


def test_torchvisions_outputs_get_their_head_named(assay, gate, boxes, output, tmp_path):
    outputs = {
        "scores": floats([0, 0.9, 0.8]),
        "boxes": rows([[10, 20, 40, 60]] * 2, [0, 0, 9, 9], 3)[0],
        "labels": np.array([0, 7, 7]),
        "keypoints": np.zeros((3, 17, 3), np.float32),
        "keypoints_scores": np.zeros((3, 17), np.float32),
    }
    model = planted(tmp_path / "model.onnx", outputs)
    for recipe in ("", "[outputs.boxes]\n[outputs.scores]\n[outputs.labels]"):
        (tmp_path / "bare.toml").write_text('task = "detect"\n' + recipe)
        error = assay("build", model, "-o", output, "--recipe", tmp_path / "bare.toml", status=2).stderr
        assert 'head = "decoded"' in error
    gate.accepts(model, recipe='task = "detect"\nhead = "decoded"')
    assert len(boxes("--confidence", 0.5)) == 2
