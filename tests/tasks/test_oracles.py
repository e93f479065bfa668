"""Preparing and decoding, against OpenCV, Pillow and NumPy."""

import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

BUILD = Path(os.environ.get("ASSAY_BUILD", Path(__file__).parents[2] / "build")).resolve()
RESIZERS = {
    "opencv_linear": lambda pixels, size: cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR),
    "pillow_bilinear": lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, Image.BILINEAR)),
    "pillow_bicubic": lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, Image.BICUBIC)),
}
RAW = 'layout = "nhwc"\ndivide_by = 1\n'


@pytest.fixture
def drive(tmp_path):
    """Takes a recipe's text, or a preset's name."""

    def run(recipe, pixels, **outputs):
        if "=" in recipe:
            (tmp_path / "recipe.toml").write_text(recipe)
            recipe = "recipe.toml"
        Image.fromarray(pixels).save(tmp_path / "picture.tiff")
        np.savez(tmp_path / "outputs.npz", **outputs)
        arguments = [recipe, "picture.tiff", *(["outputs.npz"] if outputs else [])]
        return subprocess.check_output([BUILD / "tests/tasks_driver", *arguments], cwd=tmp_path, timeout=60)

    return run


@pytest.fixture
def prepare(drive):
    def run(settings, pixels, height, width):
        recipe = f'task = "tensor"\n[input]\nsize = [{height}, {width}]\n{RAW}{settings}'
        shape = (height, width) if "gray" in settings else (height, width, 3)
        return np.frombuffer(drive(recipe, pixels), np.float32).reshape(shape)

    return run


def noise(height, width, channels=3):
    return np.random.default_rng(height * width).integers(0, 256, (height, width, channels), dtype=np.uint8)


def letterbox(pixels, side, fill):
    ratio = side / max(pixels.shape[:2])
    height, width = (round(length * ratio) for length in pixels.shape[:2])
    top, left = (side - height) // 2, (side - width) // 2
    padded = np.full((side, side, 3), fill, np.uint8)
    padded[top : top + height, left : left + width] = RESIZERS["opencv_linear"](pixels, (width, height))
    return padded


@pytest.mark.parametrize("name", RESIZERS)
def test_resizing_is_exact(prepare, name):
    special = [
        (1, 1, 5, 7),
        (9, 8, 1, 1),
        (64, 96, 32, 48),  # OpenCV has another routine for exactly half.
        (32, 48, 64, 96),
        (40, 50, 40, 50),
        (40, 50, 40, 21),
        (40, 50, 77, 50),
        (100, 100, 50, 75),  # Between these two, Pillow changes the order of its passes.
        (100, 100, 49, 75),
        (900, 3, 20, 20),
        (3, 900, 20, 20),
        (1280, 1918, 640, 960),
    ]
    for *source, height, width in special + np.random.default_rng(0).integers(1, 300, (30, 4)).tolist():
        pixels = noise(*source)
        actual = prepare(f'filter = "{name}"', pixels, height, width)
        np.testing.assert_array_equal(actual, RESIZERS[name](pixels, (width, height)), f"from {source}")


@pytest.mark.parametrize("name", RESIZERS)
@pytest.mark.parametrize("size", [(400, 500), (28, 28), (200, 250)])
def test_gray_is_the_filters_own_librarys(prepare, name, size):
    pixels = noise(400, 500)
    if name == "opencv_linear":
        gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    else:
        gray = np.asarray(Image.fromarray(pixels).convert("L"))
    actual = prepare(f'color = "gray"\nfilter = "{name}"', pixels, *size)
    np.testing.assert_array_equal(actual, RESIZERS[name](gray, size[::-1]))


SIZES = [(427, 640), (500, 333), (375, 500), (101, 57), (1280, 717)]


@pytest.mark.parametrize("size", SIZES)
def test_the_yolo_preset_is_ultralytics_letterbox(drive, size):
    expected = letterbox(noise(*size), 640, 114).transpose(2, 0, 1).astype(np.float32) / 255
    np.testing.assert_array_equal(np.frombuffer(drive("yolo", noise(*size)), np.float32), expected.ravel())


@pytest.mark.parametrize("size", SIZES)
def test_the_raw_nhwc_preset_pads_with_128(drive, size):
    expected = letterbox(noise(*size), 320, 128)
    np.testing.assert_array_equal(
        np.frombuffer(drive("raw-nhwc", noise(*size)), np.float32), expected.ravel()
    )


@pytest.mark.parametrize("size", SIZES)
def test_the_imagenet_preset_is_torchvisions_resize_and_crop(drive, size):
    height, width = (256 * length // min(size) for length in size)
    top, left = round((height - 224) / 2), round((width - 224) / 2)
    crop = RESIZERS["pillow_bilinear"](noise(*size), (width, height))[top : top + 224, left : left + 224]
    mean, std = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
    expected = ((crop.astype(np.float32) / 255 - mean) / std).transpose(2, 0, 1)
    np.testing.assert_array_equal(
        np.frombuffer(drive("imagenet", noise(*size)), np.float32), expected.ravel()
    )


@pytest.mark.parametrize("classes", [1, 4])
@pytest.mark.parametrize("size", [(131, 217), (17, 20)])
def test_scores_are_resized_before_a_class_is_chosen(drive, classes, size):
    logits = np.random.default_rng(0).normal(size=(24, 32, classes)).astype(np.float32)
    recipe = 'task = "segment"\n[input]\nsize = [48, 64]'
    mask = drive(recipe, noise(*size), logits=logits.transpose(2, 0, 1)[None].copy())
    resized = cv2.resize(logits, size[::-1], interpolation=cv2.INTER_LINEAR)
    expected = resized > 0 if classes == 1 else resized.argmax(-1)
    # A pixel or two may be a tie within rounding.
    assert np.count_nonzero(np.frombuffer(mask, np.uint8) != expected.ravel()) <= 2


def test_suppression_keeps_the_boxes_that_opencv_keeps(drive):
    random = np.random.default_rng(0)
    centres, sizes = random.uniform(100, 220, (2100, 2)), random.uniform(60, 120, (2100, 2))
    scores = random.uniform(0, 1, (2100, 3)) ** 8
    output = np.hstack([centres, sizes, scores]).T[None].astype(np.float32)
    recipe = 'task = "detect"\niou = 0.5\n[input]\nsize = 320'
    boxes = np.loadtxt(drive(recipe, noise(320, 320), output=output).splitlines())

    corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
    best, index = scores.max(1), scores.argmax(1)
    kept = cv2.dnn.NMSBoxesBatched(np.hstack([corners[:, :2], sizes]), best, index, 0.25, 0.5)
    assert 20 < len(kept) < np.count_nonzero(best > 0.25) / 2
    np.testing.assert_allclose(boxes, np.column_stack([index, best, corners])[kept], atol=1e-4)
