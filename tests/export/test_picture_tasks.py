"""Masks, poses, oriented boxes, DETRs, depth and embeddings, beside Ultralytics, pycocotools and NumPy."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from assay import Engine, build
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

os.environ.setdefault("YOLO_CONFIG_DIR", sys.prefix)
os.environ["YOLO_AUTOINSTALL"] = "false"

from ultralytics import YOLO

ROOT = Path(__file__).resolve().parents[2]
RECIPES = ROOT / "examples/recipes"


def assert_same_objects(ours, theirs, confidence):
    """Ultralytics scales x and y back by the rounded sides, and we by one factor, so a pixel may differ."""
    found = theirs.boxes if theirs.obb is None else theirs.obb
    assert abs(len(ours.boxes) - len(found)) <= sum(found.conf < confidence * 1.0005)
    for index in np.flatnonzero(found.conf > confidence * 1.0005):
        xyxy = found.xyxy[index].numpy()
        if theirs.obb is None:
            xyxy = xyxy.clip(0, np.tile(theirs.orig_shape[::-1], 2))
        alike = [box for box in ours.boxes if box.index == found.cls[index]]
        box = min(alike, key=lambda one: np.abs(one.xyxy - xyxy).max() + abs(one.score - found.conf[index]))
        assert box.score == pytest.approx(found.conf[index].item(), abs=1e-3)
        np.testing.assert_allclose(box.xyxy, xyxy, atol=1)
        if theirs.keypoints is not None:
            points = theirs.keypoints.data[index].numpy()
            np.testing.assert_allclose(box.keypoints[:, :2], points[:, :2], atol=1)
            np.testing.assert_allclose(box.keypoints[:, 2], points[:, 2], atol=1e-3)
        if theirs.obb is not None:
            np.testing.assert_allclose(box.polygon, found.xyxyxyxy[index], atol=1)
            assert box.xywhr[4] == pytest.approx(found.xywhr[index, 4].item(), abs=1e-3)
        if theirs.masks is not None:
            mask = theirs.masks.data[index].numpy().astype(np.uint8)
            border = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3)), borderValue=0).sum()
            assert np.sum(box.mask != mask) <= border / 4 + 8
            assert np.array_equal(rle.decode(box.rle), box.mask)


@pytest.mark.parametrize("name", ["yolo11n_seg_dynint8", "yolo11n_pose_qdq"])
def test_each_picture_matches_predict(shared_data, tmp_path, name):
    """In float, since two runtimes round a quantised model differently."""
    model = tmp_path / "float.onnx"
    script = ROOT / "bench/restore_float.py"
    subprocess.run([sys.executable, script, shared_data / f"models/{name}.onnx", model], check=True)
    build(model, tmp_path / "model.assay", backend="cpu")
    engine, yolo = Engine(tmp_path / "model.assay"), YOLO(model)
    count = 0
    for picture in sorted((shared_data / "coco_instances/images").iterdir()):
        ours = engine(picture)
        assert_same_objects(ours, yolo.predict(picture, retina_masks=True, verbose=False)[0], 0.25)
        count += len(ours.boxes)
    assert count > 40


@pytest.mark.parametrize(
    ("name", "labels", "kind", "metric", "published", "spread"),
    [
        ("yolo11n_seg_dynint8", "instances", "segm", "mask_map", 0.347, 0.02),
        ("yolo11n_pose_qdq", "person_keypoints", "keypoints", "pose_map", 0.421, 0.05),
        ("deimv2_atto", "instances", "bbox", "map", 0.294, 0.01),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_eval_is_pycocotools(assay, shared_data, tmp_path, name, labels, kind, metric, published, spread):
    """A quantised model's own score depends on the order of its sums, and so on the processor.

    Flipping the lowest bit of one pixel value in 500 moves the pose model's from 0.40 to 0.44.
    """
    data, path = shared_data / "coco_instances", tmp_path / "model.assay"
    recipe = RECIPES / "deim.toml" if kind == "bbox" else None
    build(shared_data / f"models/{name}.onnx", path, recipe=recipe, verify=False)
    engine, coco = Engine(path), COCO(data / f"{labels}.json")
    categories, found = sorted(coco.cats), []
    for number, image in coco.imgs.items():
        for box in engine(data / "images" / image["file_name"], confidence=0.05).boxes:
            shape = {"bbox": box.xyxy[:2] + np.subtract(box.xyxy[2:], box.xyxy[:2]).tolist()}
            if kind != "bbox":
                shape = (
                    {"segmentation": box.rle} if box.rle else {"keypoints": box.keypoints.ravel().tolist()}
                )
            found.append(
                {"image_id": number, "category_id": categories[box.index], "score": box.score} | shape
            )
    oracle = COCOeval(coco, coco.loadRes(found), kind)
    oracle.evaluate()
    oracle.accumulate()
    oracle.summarize()
    metrics = json.loads(assay("eval", path, data, "--confidence", 0.05, "--json").stdout)["metrics"]
    assert [metrics[metric], metrics[metric + "50"]] == pytest.approx(oracle.stats[:2], abs=1e-4)
    assert metrics[metric] == pytest.approx(published, abs=spread)


@pytest.mark.parametrize(("name", "recipe"), [("meter_xxs_depth", "meter"), ("osnet_reid", "osnet")])
@pytest.mark.filterwarnings("ignore")
def test_depth_and_embeddings_equal_a_plain_pipelines(shared_data, tmp_path, name, recipe):
    model = shared_data / f"models/{name}.onnx"
    build(model, tmp_path / "model.assay", recipe=RECIPES / f"{recipe}.toml", backend="cpu")
    engine, session = Engine(tmp_path / "model.assay"), onnxruntime.InferenceSession(model)
    (given,) = session.get_inputs()
    for path in sorted((shared_data / "coco_instances/images").iterdir())[:8]:
        picture = Image.open(path).convert("RGB")
        small = cv2.resize(np.asarray(picture), given.shape[:1:-1]) / 255
        tensor = ((small - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)[None]
        raw = session.run(None, {given.name: tensor.astype(np.float32)})[0].squeeze()
        result = engine(path)
        if result.depth is None:
            np.testing.assert_allclose(result.embedding, raw / np.linalg.norm(raw), atol=1e-4)
        else:
            np.testing.assert_allclose(result.depth, cv2.resize(raw, picture.size), rtol=1e-4, atol=1e-3)


def awakened(name, pictures):
    """An untrained network whose norms have seen pictures, so that its scores vary from place to place."""
    torch.manual_seed(0)
    yolo = YOLO(f"{name}.yaml")
    for module in yolo.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    batch = np.stack([np.asarray(picture.resize((96, 96))) for picture in pictures])
    with torch.no_grad():
        yolo.model.train()(torch.from_numpy(batch).permute(0, 3, 1, 2) / 255)
    return yolo


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("yolov8n-seg", {}),
        ("yolov8n-pose", {"nms": True, "conf": 1e-6}),
        ("yolo11n-obb", {}),
        ("yolo26n-seg", {"nms": False}),
        ("yolo26n-pose", {"nms": False}),
        ("yolo26n-obb", {"nms": False}),
        ("yolo26n-depth", {}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_ultralytics_own_exports(tmp_path, monkeypatch, name, options):
    monkeypatch.chdir(tmp_path)
    pictures = [Image.open(path) for path in sorted((ROOT / "examples/demo/pictures").iterdir())]
    model = awakened(name, pictures).export(format="onnx", imgsz=96, simplify=False, **options)
    build(model, "model.assay", verify=False)
    engine, picture = Engine("model.assay"), pictures[0].resize((192, 128))
    if engine.info.task == "depth":
        theirs = YOLO(model).predict(picture, verbose=False)[0]
        np.testing.assert_allclose(engine(picture).depth, theirs.depth.data, rtol=1e-3)
        return
    confidence = engine(picture, confidence=0).boxes[8].score * 0.999
    theirs = YOLO(model).predict(picture, conf=confidence, retina_masks=True, verbose=False)[0]
    assert_same_objects(engine(picture, confidence=confidence), theirs, confidence)
