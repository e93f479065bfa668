"""Data sets as labelling tools export them: their own names, splits and sizes decide how they are read."""

import json

import numpy as np
import pytest
import tiny_models
from PIL import Image
from support import BLUE, GREEN, RED, json_of, paint

# What the detector finds in a red picture and in a green one, as a centre and a size.
BOXES = {"red": (0.5, 0.5, 0.5, 0.5), "green": (0.1875, 0.1875, 0.25, 0.25)}
ALPHABETICAL = ["blue", "green", "red"]
NAMES = f"names: {ALPHABETICAL}\n"


@pytest.fixture
def score(assay):
    return lambda *arguments: json_of(assay("eval", *arguments, "--json"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, newline="")
    return path


def yolo(pictures, labels, names=ALPHABETICAL, more=""):
    for name, color in [("red", RED), ("green", GREEN)]:
        paint(pictures / f"{name}.png", color)
        write(labels / f"{name}.txt", f"{names.index(name)} {' '.join(map(str, BOXES[name]))}{more}\n")


def wrong_training(pictures, labels):
    paint(pictures / "trained.png", BLUE)
    write(labels / "trained.txt", "2 0.1 0.1 0.1 0.1\n")


def ultralytics(root):
    yolo(root / "images/val2017", root / "labels/val2017")
    wrong_training(root / "images/train2017", root / "labels/train2017")
    names = "".join(f"  {index}: {name}\r\n" for index, name in enumerate(ALPHABETICAL))
    splits = "train: images/train2017\r\nval: images\\val2017 # a note\r\ntest:\r\n"
    return write(root / "SET.YAML", f"\ufeffpath: /home/author/set\r\n{splits}names:\r\n{names}")


def roboflow(root):
    yolo(root / "valid/images", root / "valid/labels")
    wrong_training(root / "train/images", root / "train/labels")
    write(root / "data.yaml", f"train: ../train/images\nval: ../valid/images\nnc: 3\n{NAMES}")
    return root


def one_split_of_roboflow(root):
    return roboflow(root) / "valid/images"


def cvat_ultralytics(root):
    yolo(root / "images/Validation", root / "labels/Validation")
    write(root / "Validation.txt", "".join(f"data/images/Validation/{name}.png\n" for name in BOXES))
    return write(root / "data.yaml", f"Validation: Validation.txt\npath: .\n{NAMES}")


def cvat_darknet(root):
    yolo(root / "obj_valid_data", root / "obj_valid_data")
    wrong_training(root / "obj_train_data", root / "obj_train_data")
    write(root / "obj.names", "\n".join(ALPHABETICAL))
    return root


def label_studio(root):
    yolo(root / "images", root / "labels")
    write(root / "classes.txt", "\n".join(ALPHABETICAL))
    write(root / "notes.json", json.dumps({"categories": []}))
    return root


def below_its_data_yaml(root):
    yolo(root / "export/images/night", root / "export/labels/night")
    write(root / "data.yaml", f"val: export/images\n{NAMES}")
    return root / "export/images/night"


def with_its_author_s_paths(root):
    yolo(root / "images/val", root / "labels/val")
    write(root / "labels/classes.txt", "\n".join(ALPHABETICAL))
    return write(root / "data.yaml", "val: /content/set/images/val\nnc: 3\n")


def with_a_file_of_names(root):
    yolo(root / "images", root / "labels")
    write(root / "list.txt", "\n".join(ALPHABETICAL))
    return write(root / "data.yaml", "val: images\nnames: list.txt\n")


def pose(root):
    yolo(root / "images/val", root / "labels/val", more=" 0.9 0.9 0 0")
    return write(root / "data.yaml", f"val: images/val\nkpt_shape: [2, 2]\n{NAMES}")


def pose_without_yaml(root):
    yolo(root / "images", root / "labels", tiny_models.COLORS, more=" 0.4 0.4 2 0 0 0")
    return root


def coco(file, pictures, prefix="", side=64, names=ALPHABETICAL, categories=None):
    images, annotations = [], []
    for number, (name, color) in enumerate([("red", RED), ("green", GREEN)]):
        paint(pictures / f"{name}.png", color)
        images.append({"id": number, "file_name": f"{prefix}{name}.png", "width": side, "height": side})
        x, y, width, height = (side * value for value in BOXES[name])
        box = [x - width / 2, y - height / 2, width, height]
        annotations.append({"image_id": number, "category_id": ALPHABETICAL.index(name) + 1, "bbox": box})
    categories = categories or [{"id": index, "name": name} for index, name in enumerate(names, 1)]
    return write(file, json.dumps({"images": images, "annotations": annotations, "categories": categories}))


def fiftyone_coco(root):
    return coco(root / "LABELS.JSON", root / "data").parent


def windows_coco(root):
    return coco(root / "result.json", root / "images", "images\\")


def label_studio_coco(root):
    return coco(root / "result.json", root / "images", "../../media/upload/1/")


def official_coco(root):
    for name in ["instances_val2017", "person_keypoints_val2017", "instances_train2017"]:
        coco(root / f"annotations/{name}.json", root / name.rpartition("_")[2])
    return root


def roboflow_coco(root):
    categories = [{"id": 0, "name": "red", "supercategory": "none"}]
    categories += [{"id": i, "name": name, "supercategory": "red"} for i, name in enumerate(ALPHABETICAL, 1)]
    for split in ["train", "valid"]:
        coco(root / split / "_annotations.coco.json", root / split, categories=categories)
    return root


@pytest.mark.parametrize(
    "export",
    [
        ultralytics,
        roboflow,
        one_split_of_roboflow,
        cvat_ultralytics,
        cvat_darknet,
        label_studio,
        below_its_data_yaml,
        with_its_author_s_paths,
        with_a_file_of_names,
        pose,
        pose_without_yaml,
        fiftyone_coco,
        windows_coco,
        label_studio_coco,
        official_coco,
        roboflow_coco,
    ],
)
def test_boxes_are_matched_by_name_on_the_validation_split(score, detector, tmp_path, export):
    report = score(detector, export(tmp_path / "set"))
    assert (report["samples"], report["metrics"]["map"]) == (2, pytest.approx(1))
    assert all("leaves out" in warning for warning in report["warnings"])


def test_what_is_left_out_is_counted(score, detector, tmp_path):
    root = cvat_darknet(tmp_path)
    write(root / "obj.names", "blue\nlime\nred\n")
    assert score(detector, root)["warnings"] == [
        "only the split 'valid' is read, which leaves out 1 picture of 'train'",
        "the engine has no class named 'lime', which leaves out 1 label",
    ]


def test_a_training_split_alone_is_warned_of(score, detector, tmp_path):
    yolo(tmp_path / "train/images", tmp_path / "train/labels")
    write(tmp_path / "data.yaml", f"train: ../train/images\nval: ../valid/images\n{NAMES}")
    missing, training = score(detector, tmp_path)["warnings"]
    assert "'val' is missing" in missing
    assert "only a training split" in training


def test_boxes_follow_pictures_that_were_resized(score, detector, tmp_path):
    report = score(detector, coco(tmp_path / "a.json", tmp_path, side=128))
    assert report["metrics"]["map"] == pytest.approx(1)
    assert "another size for 2 pictures" in report["warnings"][0]


def test_other_categories_are_never_taken_in_order_unannounced(assay, score, detector, tmp_path):
    names = ["navy", "lime", "crimson"]
    assert (
        "taken in order" in score(detector, coco(tmp_path / "a.json", tmp_path, names=names))["warnings"][0]
    )
    more = coco(tmp_path / "a.json", tmp_path, names=[*names, "teal"])
    assert "has the categories 'navy'" in assay("eval", detector, more, status=2).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("val: images\nnames: [blue, green\n", "this is not the YAML of a data set"),
        (f"val: images\nnc: 4\n{NAMES}", "nc: 4, but 3 names"),
        (f"val: gone\n{NAMES}", "which is its split 'val'"),
        (f"val: images\n{NAMES}{NAMES}", "the key 'names' twice"),
        ("val: images\nnames: [blue, green]\n", "red.txt:1: the class 2 is out of range"),
        (f"val: images\nkpt_shape: [2, 3]\n{NAMES}", "the key points of kpt_shape make 11"),
        ("names: " + "[" * 100_000, "this is not the YAML of a data set"),
        ("#" * (3 << 20), "over 2 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_data_yaml_is_refused(assay, detector, tmp_path, text, cause):
    yolo(tmp_path / "images", tmp_path / "labels")
    assert cause in assay("eval", detector, write(tmp_path / "data.yaml", text), status=2).stderr


def test_points_without_flags_or_a_data_yaml_are_ambiguous(assay, detector, tmp_path):
    paint(tmp_path / "a.png", RED)
    write(tmp_path / "a.txt", "0 0.5 0.5 0.5 0.5 0.4 0.4 0.6 0.6\n")
    assert "outlines, or boxes with key points" in assay("eval", detector, tmp_path, status=2).stderr


@pytest.mark.parametrize("split", ["val", "valid", "Validation", "test"])
def test_splits_are_no_classes(score, classifier, tmp_path, split):
    for path, color in [
        (f"{split}/red/a.ppm", RED),
        (f"{split}/blue/a.png", BLUE),
        ("train/red/a.png", BLUE),
    ]:
        paint(tmp_path / path, color)
    write(tmp_path / split / "red/b.dcm", "a scan")
    report = score(classifier, tmp_path)
    assert (report["samples"], report["metrics"]["top1"]) == (2, 1)
    assert "1 picture of 'train'" in report["warnings"][0]
    assert "1 file ('b.dcm')" in report["warnings"][1]


def test_a_class_may_be_named_train(score, make_engine, tmp_path):
    engine = make_engine(
        tiny_models.classifier, recipe='task = "classify"\nlabels = ["train", "test", "bus"]'
    )
    for name, color in [("train", RED), ("test", GREEN), ("bus", BLUE)]:
        paint(tmp_path / name / "a.png", color)
    report = score(engine, tmp_path)
    assert (report["samples"], report["metrics"]["top1"], report["warnings"]) == (3, 1, [])


def class_folders(root):
    for path in ["Train/red", "Train/green", "Train/blue", "Test/red"]:
        paint(root / path / "a.png", RED)
    return root


def test_fiftyone_s_classes(score, classifier, tmp_path):
    for name, color in [("a", RED), ("b", BLUE), ("c", BLUE)]:
        paint(tmp_path / f"data/{name}.png", color)
    write(
        tmp_path / "labels.json", json.dumps({"classes": ALPHABETICAL, "labels": {"a": 2, "b": 0, "c": None}})
    )
    report = score(classifier, tmp_path)
    assert (report["samples"], report["metrics"]["top1"]) == (2, 1)
    assert "1 picture without a label" in report["warnings"][0]


def masked(picture, mask, left, right):
    """The segmenter finds the left half."""
    for path, halves in [(picture, [RED, BLUE]), (mask, [left, right])]:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.array([halves], np.uint8).repeat(32, 0).repeat(16, 1)).save(path)


@pytest.mark.parametrize(
    ("picture", "mask"),
    [
        ("images/{}.png", "masks/{}.png"),
        ("data/{}.png", "labels/{}.png"),
        ("val/{}/image.png", "val/{}/image_mask.png"),
        ("images/{}/0.png", "annotations/{}/0.png"),
    ],
)
def test_masks_are_paired_with_their_pictures(score, segmenter, tmp_path, picture, mask):
    masked(tmp_path / picture.format("a"), tmp_path / mask.format("a"), 255, 0)
    masked(tmp_path / picture.format("b"), tmp_path / mask.format("b"), 0, 0)
    paint(tmp_path / picture.format("b"), BLUE, (32, 32))
    report = score(segmenter, tmp_path)
    assert (report["samples"], report["metrics"]["dice"]) == (2, 1)


def test_255_beside_1_is_ignored_in_every_mask(score, segmenter, tmp_path):
    masked(tmp_path / "a.png", tmp_path / "a_mask.png", 1, 255)
    masked(tmp_path / "b.png", tmp_path / "b_mask.png", 255, 255)
    report = score(segmenter, tmp_path)
    assert report["metrics"]["dice"] == 1
    assert "255 are ignored" in report["settings"]


def test_a_stray_1_does_not_hide_a_foreground_of_255(score, segmenter, tmp_path):
    masked(tmp_path / "a.png", tmp_path / "a_mask.png", 0, 255)
    with Image.open(tmp_path / "a_mask.png") as mask:
        mask.putpixel((31, 0), 1)
        mask.save(tmp_path / "a_mask.png")
    report = score(segmenter, tmp_path)
    assert report["metrics"]["dice"] == 0
    assert "both 1 and 255" in report["warnings"][0]


def test_cvat_s_masks_go_by_its_colours(score, make_engine, tmp_path):
    engine = make_engine(tiny_models.segmenter, recipe='task = "segment"\nlabels = ["background", "car"]')
    for folder in ["SegmentationClass", "SegmentationObject"]:
        masked(tmp_path / "JPEGImages/a.png", tmp_path / folder / "a.png", (9, 8, 7), (1, 2, 3))
    write(
        tmp_path / "labelmap.txt",
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\nbus:1,2,3::\ncar:9,8,7::\n",
    )
    report = score(engine, tmp_path)
    assert report["metrics"]["dice"] == 1
    assert "no class named 'bus'" in report["warnings"][0]


@pytest.mark.parametrize(
    "labels",
    [
        lambda root: write(
            root / "a.JSON", json.dumps({i: [f"n0{i}", name] for i, name in enumerate(ALPHABETICAL)})
        ),
        lambda root: write(root / "a.json", json.dumps({"red": 2, "blue": 0, "green": 1})),
        lambda root: write(root / "config.json", json.dumps({"id2label": dict(enumerate(ALPHABETICAL))})),
        ultralytics,
        cvat_darknet,
        class_folders,
        roboflow_coco,
        windows_coco,
    ],
)
def test_labels_come_from_what_frameworks_and_data_sets_save(make_engine, describe, tmp_path, labels):
    engine = make_engine(tiny_models.detector, "--no-verify", "--labels", labels(tmp_path))
    assert describe(engine)["labels"] == ALPHABETICAL


def test_a_class_that_is_named_twice_is_refused(assay, tmp_path, output):
    labels = write(tmp_path / "a.json", '{"0": "a", "1": "b", "2": "c", "1": "d"}')
    model = tiny_models.detector(tmp_path / "a.onnx")
    assert (
        "class 1 is named twice" in assay("build", model, "-o", output, "--labels", labels, status=2).stderr
    )


@pytest.mark.parametrize(
    ("export", "old", "new"), [(ultralytics, "0: blue", "0: navy"), (windows_coco, "32.0", "30.0")]
)
def test_samples_may_be_a_data_set_and_its_labels_count_in_a_rebuild(
    assay, tmp_path, output, export, old, new
):
    samples = export(tmp_path / "set")
    build = ("build", tiny_models.detector(tmp_path / "a.onnx"), "-o", output, "--samples", samples, "--json")
    assert "on 2 samples" in json.dumps(json_of(assay(*build))["checks"])
    assert json_of(assay(*build))["up_to_date"]
    samples.write_text(samples.read_text().replace(old, new).replace("1: green", "1: lime"))
    assert not json_of(assay(*build))["up_to_date"]
