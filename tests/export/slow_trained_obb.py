"""Oriented boxes from models that were really trained. `make trained-obb` runs it, as it takes minutes."""

import json
import math

import cv2
import numpy as np
import pytest
import torch
from assay import Engine, build
from test_picture_tasks import YOLO, assert_same_objects
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import OBBModel

SIDE = 96
STEPS = 350


def scene(random, width=SIDE, height=SIDE):
    """Red and green bars. Returns the picture, and each bar's class, centre, size and angle."""
    picture = random.integers(60, 130, (height, width, 3), np.uint8)
    bars = []
    for half in (0.27, 0.73):
        x, y = width * (half + random.uniform(-0.05, 0.05)), height * random.uniform(0.3, 0.7)
        size, angle = (
            np.array([random.uniform(0.3, 0.42), random.uniform(0.1, 0.18)]) * width,
            random.uniform(-0.7, 2.3),
        )
        bars.append([int(random.integers(2)), x, y, *size, angle])
        color = (40, 230, 40) if bars[-1][0] else (230, 40, 40)
        cv2.fillPoly(picture, [np.rint(corners_of(bars[-1])).astype(np.int32)], color)
    return picture, bars


def corners_of(bar):
    return cv2.boxPoints((bar[1:3], bar[3:5], math.degrees(bar[5])))


def trained(name):
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    model = OBBModel(f"{name}.yaml", nc=2, verbose=False).train()
    model.args, model.names = get_cfg(), {0: "red", 1: "green"}
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=STEPS)
    for _ in range(STEPS):
        pictures, bars = zip(*(scene(random) for _ in range(12)), strict=True)
        bars = torch.tensor(np.concatenate(bars), dtype=torch.float32)
        batch = {
            "img": torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255,
            "batch_idx": torch.arange(len(bars)) // 2,
            "cls": bars[:, :1],
            "bboxes": bars[:, 1:] / torch.tensor([SIDE] * 4 + [1]),
        }
        optimizer.zero_grad()
        model.loss(batch)[0].sum().backward()
        optimizer.step()
        schedule.step()
    return model.eval()


@pytest.mark.parametrize(("name", "options"), [("yolo11n-obb", {}), ("yolo26n-obb", {"nms": False})])
@pytest.mark.filterwarnings("ignore")
def test_a_trained_model_matches_predict_and_scores_well(assay, tmp_path, name, options):
    torch.save({"model": trained(name), "train_args": {"task": "obb", "imgsz": SIDE}}, tmp_path / "bars.pt")
    model = YOLO(tmp_path / "bars.pt").export(format="onnx", imgsz=SIDE, simplify=False, **options)
    random, data = np.random.default_rng(1), tmp_path / "images"
    data.mkdir()
    for number in range(40):
        picture, bars = scene(random, 192, 160)
        cv2.imwrite(data / f"{number}.png", picture[..., ::-1])
        lines = [[bar[0], *(corners_of(bar) / [192, 160]).ravel()] for bar in bars]
        np.savetxt(data / f"{number}.txt", lines, "%g")
    build(model, tmp_path / "fp32.assay", samples=data)
    build(model, tmp_path / "int8.assay", samples=data, precision="int8")
    engine, yolo = Engine(tmp_path / "fp32.assay"), YOLO(model)
    count = 0
    for picture in data.glob("*.png"):
        ours = engine(picture)
        assert_same_objects(ours, yolo.predict(picture, verbose=False)[0], 0.25)
        count += len(ours.boxes)
    full, rounded = (
        json.loads(assay("eval", tmp_path / f"{precision}.assay", data, "--json").stdout)["metrics"]
        for precision in ("fp32", "int8")
    )
    print(f"{name}: {count} boxes; {full}, and in INT8 {rounded}")
    assert count > 40
    assert full["map50"] > 0.8
    assert rounded["map"] > full["map"] - 0.03
