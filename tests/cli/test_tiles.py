"""`--tile`, for pictures that are far larger than the network's input."""

import json

import numpy as np
import pytest
from PIL import Image
from support import BLUE, RED, json_of, paint, pixels
from tiny_heads import anchors, halves, planted, ultralytics
from tiny_models import noise


def test_a_tiled_mask_keeps_detail_that_the_whole_picture_loses(assay, segmenter, tmp_path):
    specks = np.where(noise(150, 211)[..., None] > 0.5, RED, BLUE).astype(np.uint8)
    Image.fromarray(specks).save(tmp_path / "specks.png")
    agreement = []
    for flags in ([], ["--tile"]):
        assay("run", segmenter, tmp_path / "specks.png", "-o", tmp_path / "mask.png", *flags)
        agreement.append(np.mean(pixels(tmp_path / "mask.png") == specks[..., 0]))
    assert agreement[0] < 0.7
    assert agreement[1] == 1


def test_a_tiles_masks_are_moved_into_the_picture(assay, gate, tmp_path):
    outputs = {"output0": anchors([[32, 32, 32, 16, 0, 0.9, 1, 0]], [0, 0]), "output1": halves()}
    gate.accepts(planted(tmp_path / "model.onnx", outputs, ultralytics("segment")))
    line = json_of(assay("run", gate.engine, paint(tmp_path / "a.png", RED, (112, 64)), "--tile", "--json"))
    left, right, _ = line["boxes"]
    assert (left["xyxy"], right["xyxy"]) == ([16, 24, 48, 40], [64, 24, 96, 40])
    assert left["rle"]["size"] == right["rle"]["size"] == [64, 112]
    assert "tensors" not in line


def test_tiles_are_refused_where_they_make_no_sense(assay, classifier, detector, tmp_path):
    picture = paint(tmp_path / "a.png", RED, (4000, 4000))
    assert "boxes or masks" in assay("run", classifier, picture, "--tile", status=2).stderr
    assert "above 75%" in assay("run", detector, picture, "--tile-overlap", "90%", status=2).stderr
    assert "20000 is the limit" in assay("run", detector, picture, "--tile-size", 32, status=2).stderr


@pytest.mark.parametrize("size", [480, 640])
def test_a_4k_mosaic_keeps_most_of_the_map(assay, make_engine, shared_data, tmp_path, size):
    engine = make_engine(
        shared_data / "models/yolo11n.onnx", "--size", size, "--backend", "cpu", "--no-verify"
    )
    labels = json.loads((shared_data / "coco_instances/instances.json").read_text())
    mosaic, corners, (left, top) = Image.new("RGB", (3840, 2160)), {}, (0, 0)
    for image in (one for one in labels["images"] if one["height"] <= 480):
        if left + image["width"] > mosaic.width:
            left, top = 0, top + 480
        if top + 480 > mosaic.height:
            break
        mosaic.paste(Image.open(shared_data / "coco_instances/images" / image["file_name"]), (left, top))
        corners[image["id"]] = [left, top, 0, 0]
        left += image["width"]
    mosaic.save(tmp_path / "mosaic.png", compress_level=1)
    (tmp_path / "images").symlink_to(shared_data / "coco_instances/images")
    labels["images"] = [one for one in labels["images"] if one["id"] in corners]
    labels["annotations"] = [one for one in labels["annotations"] if one["image_id"] in corners]

    def score(*flags):
        (tmp_path / "labels.json").write_text(json.dumps(labels))
        return json_of(assay("eval", engine, tmp_path / "labels.json", "--json", *flags))["metrics"]["map"]

    one_by_one = score()
    labels["images"] = [{"id": 0, "file_name": "mosaic.png"}]
    for one in labels["annotations"]:
        one |= {"bbox": np.add(one["bbox"], corners[one["image_id"]]).tolist(), "image_id": 0}
    whole, tiled = score(), score("--tile")
    print(
        f"mAP of {len(corners)} pictures: {one_by_one:.3f} one by one, {whole:.3f} whole, {tiled:.3f} tiled"
    )
    assert tiled >= 0.8 * one_by_one > 2 * whole
