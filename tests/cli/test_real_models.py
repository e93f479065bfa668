"""Other people's models and pictures, against the results that their own software gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from gate import checks_of
from onnx import load_tensor, numpy_helper
from PIL import Image, ImageOps
from support import json_of, lines_of, pixels

RECIPES = {
    "deeplabv3_mnv2_257": """
        task = "segment"
        input = { layout = "nhwc", divide_by = 127.5, mean = 1 }
        output = { layout = "nhwc" }""",
    "selfie_segmentation": """
        task = "segment"
        input = { layout = "nhwc" }
        output = { layout = "nhwc", values = "probabilities" }""",
    "squeezenet_fp16": """
        task = "classify"
        input = { color = "bgr", fit = "center_crop", divide_by = 1, mean = [104, 117, 123] }
        output = { values = "probabilities" }""",
    "ultraface_rfb_320": """
        task = "detect"
        head = "corners"
        confidence = 0.7
        iou = 0.3
        input = { divide_by = 1, mean = 127, std = 128 }
        outputs.boxes = { units = "fractions" }
        outputs.scores = { background = 0 }""",
}


@pytest.fixture
def build(make_engine, shared_data):
    """Each build is also a healthy model passing the gate."""
    return lambda name, *flags: make_engine(
        shared_data / f"models/{name}.onnx", *flags, recipe=RECIPES.get(name)
    )


@pytest.fixture(scope="module")
def photos(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for path in sorted((shared_data / "coco/images").iterdir())[:3]:
        shutil.copy(path, folder)
    return folder


@pytest.fixture
def vetted(assay, build, photos):
    """Through the gate on generated data, and then on photos."""

    def make(name, *flags):
        engine = build(name, *flags)
        checks = checks_of(json_of(assay("verify", engine, "--samples", photos, "--json")))
        assert checks["results"]["status"] == checks["replay"]["status"] == "pass"
        return engine

    return make


def by_name(lines):
    return {Path(line["input"]).name: line for line in lines}


def read_expected(path):
    return by_name(map(json.loads, path.read_text().splitlines()))


def area(box):
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def iou(a, b):
    shared = area([*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:])])
    return shared / (area(a) + area(b) - shared)


def is_same_box(a, b):
    return (
        a["index"] == b["index"] and abs(a["score"] - b["score"]) <= 0.01 and iou(a["xyxy"], b["xyxy"]) > 0.95
    )


def share_matched(wanted, found):
    pairs = [(box, found[name]["boxes"]) for name, line in wanted.items() for box in line["boxes"]]
    return np.mean([any(is_same_box(box, other) for other in others) for box, others in pairs])


@pytest.fixture(scope="module")
def person(shared_data):
    """The COCO picture in which one person is largest, with that person's box as fractions."""
    people = []
    for path in sorted((shared_data / "coco/labels").glob("*.txt")):
        rows = [list(map(float, line.split())) for line in path.read_text().splitlines()]
        boxes = [[x - w / 2, y - h / 2, x + w / 2, y + h / 2] for index, x, y, w, h in rows if index == 0]
        if len(boxes) == 1:
            people.append((shared_data / f"coco/images/{path.stem}.jpg", boxes[0]))
    return max(people, key=lambda entry: area(entry[1]))


def test_the_quantised_yolo_is_refused_for_its_shared_scale(gate, shared_data):
    model = shared_data / "models/yolov8n_qdq_320.onnx"
    naming = ["Concat", "boxes and scores share one 8-bit scale"]
    gate.refuses(model, "--recipe", "yolo", backend="auto", check="ranges", naming=naming)


@pytest.mark.parametrize(("batch", "on_photos"), [("1", True), ("1,4,8", False)])
def test_yolo11n_reproduces_ultralytics(assay, build, photos, shared_data, batch, on_photos):
    samples = ["--samples", photos] if on_photos else []
    engine = build("yolo11n", "--backend", "cpu", "--batch", batch, *samples)
    found = by_name(lines_of(assay("run", engine, shared_data / "coco/images", "--json")))
    expected = read_expected(shared_data / "coco/expected_yolo11n.jsonl")
    assert share_matched(expected, found) >= 0.99
    assert share_matched(found, expected) >= 0.99, "boxes that Ultralytics does not give"


def test_mobilenetv2_reproduces_pytorch(assay, vetted, shared_data):
    engine = vetted("mobilenetv2", "--backend", "cpu", "--recipe", "imagenet")
    found = by_name(lines_of(assay("run", engine, shared_data / "imagenet/images", "--top", "all", "--json")))
    expected = read_expected(shared_data / "imagenet/expected_mobilenetv2.jsonl")
    assert found.keys() == expected.keys()
    for name, line in expected.items():
        scores = {entry["index"]: entry["score"] for entry in found[name]["classes"]}
        assert len(scores) == 1000
        assert found[name]["classes"][0]["index"] == line["classes"][0]["index"], name
        for entry in line["classes"]:
            assert scores[entry["index"]] == pytest.approx(entry["score"], abs=0.002), name


@pytest.mark.parametrize(
    ("name", "flags"), [("mobilenetv2_qdq", ["--recipe", "imagenet"]), ("squeezenet_fp16", [])]
)
def test_classifiers_know_a_jay(assay, vetted, shared_data, name, flags):
    line = json_of(
        assay("run", vetted(name, *flags), shared_data / "imagenet/images/n01580077_jay.JPEG", "--json")
    )
    assert 17 in [entry["index"] for entry in line["classes"]]


def test_yolov5_finds_the_person(assay, vetted, person):
    picture, truth = person
    height, width = pixels(picture).shape[:2]
    boxes = json_of(assay("run", vetted("yolov5n_fp16", "--recipe", "yolo"), picture, "--json"))["boxes"]
    assert (
        max(iou(np.divide(box["xyxy"], [width, height] * 2), truth) for box in boxes if box["index"] == 0)
        > 0.7
    )


def test_ultraface_finds_a_face_on_the_person(assay, vetted, person):
    picture, truth = person
    height, width = pixels(picture).shape[:2]
    face = json_of(assay("run", vetted("ultraface_rfb_320"), picture, "--json"))["boxes"][0]
    box = np.divide(face["xyxy"], [width, height] * 2)
    assert face["index"] == 1
    assert iou(box, truth) == pytest.approx(area(box) / area(truth), rel=0.1)
    assert 0.005 < area(box) < area(truth)


@pytest.mark.parametrize(("name", "level"), [("selfie_segmentation", 255), ("deeplabv3_mnv2_257", 15)])
def test_segmenters_cover_the_person(assay, vetted, person, tmp_path, name, level):
    picture, truth = person
    mask = pixels(json_of(assay("run", vetted(name), picture, "-o", tmp_path, "--json"))["mask"]) == level
    left, top, right, bottom = np.multiply(truth, mask.shape[::-1] * 2).round().astype(int)
    inside = mask[top:bottom, left:right]
    assert 0.25 < inside.mean() < 0.95
    assert inside.sum() > 0.9 * mask.sum()


def test_mnist_gives_its_published_outputs(assay, build, shared_data, tmp_path):
    def published(kind):
        paths = sorted((shared_data / "models/mnist_8_testdata").glob(f"{kind}_*.pb"))
        return np.concatenate([numpy_helper.to_array(load_tensor(path)) for path in paths])

    np.savez(tmp_path / "in.npz", Input3=published("input"))
    engine = build("mnist_8")
    assay("run", engine, tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    ((name, logits),) = np.load(tmp_path / "out.npz").items()
    np.testing.assert_allclose(logits, published("output"), atol=1e-4 * np.abs(logits).max())

    np.savez(tmp_path / "recorded.npz", Input3=published("input"), **{name: published("output")})
    assay("verify", engine, "--samples", tmp_path / "recorded.npz", "--require", "source_parity")


def test_the_walking_policy_acts_alike_on_both_back_ends(assay, build, tmp_path):
    np.savez(tmp_path / "in.npz", obs=np.random.default_rng(0).normal(size=(3, 480)).astype(np.float32))
    actions = []
    for backend, samples in [("cpu", []), ("onnxruntime", ["--samples", tmp_path / "in.npz"])]:
        engine = build("unitree_g1_velocity_policy", "--backend", backend, *samples)
        assay("run", engine, tmp_path / "in.npz", "-o", tmp_path / "out.npz")
        actions.append(np.load(tmp_path / "out.npz")["actions"])
    assert actions[0].shape == (3, 29)
    np.testing.assert_allclose(*actions, atol=1e-4 * np.abs(actions[1]).max())


def test_every_picture_runs_upright(assay, segmenter, shared_data, tmp_path):
    folder = shared_data / "images"
    lines = lines_of(assay("run", segmenter, folder, "-o", tmp_path, "--json"))
    assert {Path(line["input"]) for line in lines} == {path for path in folder.rglob("*") if path.is_file()}
    for line in lines:
        with Image.open(line["input"]) as picture:
            assert pixels(line["mask"]).shape[::-1] == ImageOps.exif_transpose(picture).size, line["input"]
