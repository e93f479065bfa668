"""Our decoders against Pillow's."""

import io
import os
import struct
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

BUILD = Path(os.environ.get("ASSAY_BUILD", Path(__file__).parents[2] / "build")).resolve()
ORIENTATION = 0x0112


def run(path):
    return subprocess.run([BUILD / "tests/media_driver", path], capture_output=True, timeout=60)


def read(path):
    result = run(path)
    assert result.returncode == 0, result.stderr
    return np.asarray(Image.open(io.BytesIO(result.stdout)))


def by_pillow(path):
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):  # Pillow would clip these to white.
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    upright.info.pop("transparency", None)
    return np.asarray(upright.convert("RGB"))


def noise(mode="RGB", size=(37, 23)):
    pixels = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 4), dtype=np.uint8)
    if mode in ("RGBA", "CMYK"):
        return Image.frombytes(mode, size, pixels.tobytes())
    return Image.fromarray(pixels).convert("RGB").convert(mode)


KINDS = [
    ("JPEG", "RGB", {}),
    ("JPEG", "RGB", {"progressive": True, "subsampling": 0}),
    ("JPEG", "RGB", {"keep_rgb": True, "restart_marker_blocks": 2}),
    ("JPEG", "L", {}),
    ("JPEG", "CMYK", {}),
    *[("PNG", mode, {}) for mode in ("1", "L", "LA", "RGB", "RGBA")],
    ("PNG", "P", {"transparency": 3}),
    ("WEBP", "RGB", {}),
    ("WEBP", "RGBA", {}),
    ("WEBP", "RGBA", {"lossless": True}),
    ("WEBP", "RGB", {"save_all": True, "append_images": [noise().rotate(180)]}),
    *[("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")],
    *[("TIFF", "RGB", {"compression": name}) for name in ("tiff_lzw", "tiff_adobe_deflate", "jpeg")],
    ("TIFF", "RGB", {"big_tiff": True}),
    ("GIF", "L", {"interlace": False}),
    ("GIF", "P", {"transparency": 3}),
    ("GIF", "P", {"save_all": True, "append_images": [noise("P").rotate(180)]}),
    *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
]
FORMATS = sorted({kind[0] for kind in KINDS})


@pytest.mark.parametrize(("name", "mode", "options"), KINDS)
def test_pixels_equal_pillows_whatever_the_files_name(tmp_path, name, mode, options):
    path = tmp_path / "picture.jpg"
    noise(mode).save(path, name, **options)
    np.testing.assert_array_equal(read(path), by_pillow(path))


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("channels", [1, 3])
def test_16_bit_samples_are_scaled(tmp_path, suffix, channels):
    samples = np.random.default_rng(0).integers(0, 1 << 16, (9, 14, channels), dtype=np.uint16)
    path = tmp_path / f"deep.{suffix}"
    cv2.imwrite(str(path), samples)
    np.testing.assert_array_equal(read(path), np.broadcast_to(samples[..., ::-1] >> 8, (9, 14, 3)))


@pytest.mark.parametrize("name", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_pictures_come_out_upright(tmp_path, name):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        path = tmp_path / str(orientation)
        noise(size=(70, 131)).save(path, name, exif=exif)
        pixels = read(path)
        assert pixels.shape[:2] == ((131, 70) if orientation < 5 else (70, 131))
        np.testing.assert_array_equal(pixels, by_pillow(path))


@pytest.mark.parametrize("name", ["JPEG", "WEBP"])
def test_xmp_orients_a_picture_without_exif(tmp_path, name):
    noise().save(tmp_path / "turned", name, xmp=b'<rdf:Description tiff:Orientation="6"/>')
    assert read(tmp_path / "turned").shape == (37, 23, 3)


def bmp(width, height, bits, compression, table, rows):
    colors = len(table) // 4 if bits <= 8 else 0
    info = struct.pack("<IiiHHIIiiII", 40, width, height, 1, bits, compression, len(rows), 0, 0, colors, 0)
    offset = 14 + len(info) + len(table)
    return b"BM" + struct.pack("<III", offset + len(rows), 0, offset) + info + table + rows


PALETTE = bytes(range(100, 164))
ROWS = np.random.default_rng(0).bytes(48)
BMPS = {
    "top down": bmp(4, -4, 24, 0, b"", ROWS),
    "555": bmp(6, 4, 16, 0, b"", ROWS),
    "565": bmp(6, 4, 16, 3, struct.pack("<III", 0xF800, 0x7E0, 0x1F), ROWS),
    "4 bits": bmp(7, 12, 4, 0, PALETTE, ROWS),
    "8-bit runs": bmp(5, 2, 8, 1, PALETTE, bytes([2, 7, 0, 3, 1, 2, 3, 0, 0, 0, 5, 9, 0, 1])),
    "4-bit runs": bmp(7, 2, 4, 2, PALETTE, bytes([3, 0x12, 0, 4, 0x34, 0x56, 0, 0, 7, 0x9A, 0, 1])),
    "oldest header": b"BM" + struct.pack("<IIIIHHHH", 74, 0, 26, 12, 4, 4, 1, 24) + ROWS,
}


@pytest.mark.parametrize("kind", BMPS)
def test_bmps_that_pillow_reads_but_does_not_write(tmp_path, kind):
    path = tmp_path / "picture.bmp"
    path.write_bytes(BMPS[kind])
    np.testing.assert_array_equal(read(path), by_pillow(path))


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_file_is_called_cut(tmp_path, name):
    path = tmp_path / "picture"
    noise().save(path, name)
    whole = path.read_bytes()
    for length in (20, len(whole) // 2, len(whole) - 10):
        path.write_bytes(whole[:length])
        result = run(path)
        assert result.returncode == 2
        assert f"{path}: the {name} file is cut short".lower() in result.stderr.decode().lower()


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_file_gives_a_picture_or_one_line_of_error(tmp_path, name):
    path = tmp_path / "picture"
    noise().save(path, name)
    whole = np.fromfile(path, np.uint8)
    random = np.random.default_rng(0)
    for _ in range(20):
        damaged = whole.copy()
        damaged[random.integers(4, 200, 3)] = random.integers(0, 256, 3)
        damaged.tofile(path)
        result = run(path)
        assert (result.returncode, result.stderr.count(b"\n")) in ((0, 0), (2, 1)), result.stderr


def test_a_tiff_of_floats_is_declined(tmp_path):
    noise("F").save(tmp_path / "depth.tiff")
    assert b"this kind of TIFF is not supported" in run(tmp_path / "depth.tiff").stderr


def test_every_public_test_picture_equals_pillows(shared_data):
    paths = sorted(path for path in (shared_data / "images").rglob("*") if path.is_file())
    assert len(paths) > 200
    assert [path.name for path in paths if not np.array_equal(read(path), by_pillow(path))] == []
