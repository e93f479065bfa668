"""`assay eval` beside pycocotools."""

import json

import numpy as np
import pytest
from assay import Engine, build
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def assert_classes_are_pycocotools(report, oracle):
    """Precision and recall are counted from its own matches at an overlap of 0.5, for objects of any area."""
    by_class = oracle.eval["precision"][:, :, :, 0, -1].mean((0, 1))
    assert {row["index"]: row["score"] for row in report["classes"]} == pytest.approx(
        {index: score for index, score in enumerate(by_class) if score >= 0}, abs=1e-4
    )
    steps = np.arange(1001) / 1000
    best, total_f1 = round(1000 * report["best_confidence"]), 0
    for row in report["classes"]:
        key = (2 * row["index"] + 1, oracle.params.areaRng[0])
        own = [one for one in oracle.evalImgs if one and (one["category_id"], one["aRng"]) == key]
        count = sum(np.sum(one["gtIgnore"] == 0) for one in own)
        kept = np.concatenate([one["dtScores"] for one in own]) > steps.astype(np.float32)[:, None]
        kept &= np.concatenate([one["dtIgnore"][0] for one in own]) == 0
        right = (kept & (np.concatenate([one["dtMatches"][0] for one in own]) > 0)).sum(1)
        f1 = 2 * right / (kept.sum(1) + count)
        assert [row["count"], row["precision"], row["recall"], row["best_f1"] or 0] == pytest.approx(
            [count, right[best] / max(kept[best].sum(), 1), right[best] / count, f1.max()]
        )
        assert f1[round(1000 * (row["best_confidence"] or 0))] == f1.max()
        assert count == sum(cell["count"] for cell in report["confusion"] if cell["truth"] == row["name"])
        total_f1 += f1
    assert total_f1[best] == pytest.approx(total_f1.max())


def test_map_is_pycocotools_from_either_kind_of_labels(assay, shared_data, tmp_path):
    data, path = shared_data / "coco", tmp_path / "yolo.assay"
    build(shared_data / "models/yolo11n.onnx", path, size=480, backend="cpu")
    engine = Engine(path)
    images, truth, found = [], [], []
    for number, picture in enumerate(sorted((data / "images").iterdir())):
        images.append({"id": number, "file_name": picture.name})
        labels = data / f"labels/{picture.stem}.txt"
        for index, *box in np.loadtxt(labels, ndmin=2) if labels.exists() and labels.stat().st_size else []:
            x, y, width, height = np.array(box) * np.tile(Image.open(picture).size, 2)
            entry = {"image_id": number, "category_id": 2 * int(index) + 1, "area": width * height}
            truth.append(
                entry | {"id": len(truth) + 1, "bbox": [x - width / 2, y - height / 2, width, height]}
            )
        for box in engine(picture, confidence=0.001).boxes:
            size = np.subtract(box.xyxy[2:], box.xyxy[:2]).tolist()
            found.append(
                {
                    "image_id": number,
                    "category_id": 2 * box.index + 1,
                    "score": box.score,
                    "bbox": box.xyxy[:2] + size,
                }
            )
    categories = [{"id": 2 * index + 1, "name": name} for index, name in enumerate(engine.info.labels)]
    (tmp_path / "images").symlink_to(data / "images")

    for given, has_crowds in ((data, False), (tmp_path / "instances.json", True)):
        annotations = [entry | {"iscrowd": int(has_crowds and entry["id"] % 7 == 0)} for entry in truth]
        (tmp_path / "instances.json").write_text(
            json.dumps({"info": {}, "images": images, "annotations": annotations, "categories": categories})
        )
        coco = COCO(tmp_path / "instances.json")
        oracle = COCOeval(coco, coco.loadRes([dict(box) for box in found]), "bbox")
        oracle.evaluate()
        oracle.accumulate()
        oracle.summarize()
        report = json.loads(assay("eval", path, given, "--json").stdout)
        metrics = report["metrics"]
        assert [metrics["map"], metrics["map50"]] == pytest.approx(oracle.stats[:2], abs=1e-4)
        assert_classes_are_pycocotools(report, oracle)
