"""Saved results, beside Ultralytics' `save_txt` and pycocotools."""

import json
import os
import sys

import numpy as np
import pytest
import torch
from assay import Engine, build, save_json
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import RED, paint
from tiny_tasks import model_for

os.environ.setdefault("YOLO_CONFIG_DIR", sys.prefix)

from ultralytics.engine.results import Results


def result_of(task, folder):
    model, options = model_for(task, folder / "model.onnx")
    build(model, folder / "model.assay", backend="cpu", **options)
    return Engine(folder / "model.assay")(paint(folder / "000042.png", RED, (150, 75)))


@pytest.mark.parametrize("task", ["detect", "pose", "obb", "classify"])
def test_yolo_text_is_ultralytics_own(tmp_path, task):
    ours = result_of(task, tmp_path)
    if task == "classify":
        parts = {"probs": ours.scores[np.argsort(ours.indices)]}
    elif task == "obb":
        parts = {"obb": np.c_[ours.xywhr, ours.scores, ours.indices]}
    else:
        parts = {"boxes": np.c_[ours.xyxy, ours.scores, ours.indices], "keypoints": ours.keypoints}
    tensors = {name: torch.tensor(part).float() for name, part in parts.items() if part is not None}
    Results(ours.picture, "a.png", ours.names, **tensors).save_txt(tmp_path / "theirs.txt", save_conf=True)
    lines, expected = (
        ours.to_txt(save_conf=True).splitlines(),
        (tmp_path / "theirs.txt").read_text().splitlines(),
    )
    if task == "classify":
        assert sorted(lines) == sorted(expected)
    else:
        np.testing.assert_allclose(np.loadtxt(lines), np.loadtxt(expected), atol=2e-6)


def test_an_outline_fills_to_exactly_its_mask(tmp_path):
    result = result_of("instances", tmp_path)
    for line, mask in zip(result.to_txt().splitlines(), result.masks, strict=True):
        outline = np.array(line.split()[1:], float).reshape(-1, 2) * (150, 75)
        filled = rle.decode(rle.frPyObjects([outline.ravel().tolist()], 75, 150))[..., 0]
        np.testing.assert_array_equal(filled, mask)


@pytest.mark.parametrize(("task", "kind"), [("detect", "bbox"), ("instances", "segm"), ("pose", "keypoints")])
def test_pycocotools_takes_the_json_as_labels_and_as_results(tmp_path, task, kind):
    save_json(result_of(task, tmp_path), tmp_path / "a.json")
    truth = COCO(tmp_path / "a.json")
    assert truth.getImgIds() == [42]
    scoring = COCOeval(
        truth, truth.loadRes(json.loads((tmp_path / "a.json").read_text())["annotations"]), kind
    )
    scoring.params.kpt_oks_sigmas = np.array([0.5, 0.5])
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)
