"""Valid files for each reader, which the fuzzer starts from."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
from operator_seeds import operator_models
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
ENGINES = sorted((ROOT / "tests/cli/released").glob("*.assay"))

POLICY = """task = "policy"
labels = ["shoulder", "elbow"]
[inputs.images]
fit = "center_crop"
resize_to = 10
[inputs.action_history]
feed = "history"
rest = [0.5, 1]
[outputs.output]
mean = 1
std = [2, 3]
low = -1
high = 1
"""
RECIPES = [
    POLICY,
    POLICY.replace('"history"\nrest', '"constant"\nvalue').replace("[0.5, 1]", "[1, 2, 3, 4]"),
    'task = "classify"\n[input]\nfit = "center_crop"\nresize_to = 40\nsize = 32\nfilter = "pillow_bicubic"',
    'task = "segment"\nlabels = ["a", "b"]\n[inputs.image]\nfit = "fit_height"\npad = [1, 2, 3]\n'
    "[output]\nthreshold = 0.4",
    'task = "detect"\nhead = "yolov8"\niou = 0.5\nmax_boxes = 3\n[input]\nfit = "letterbox"\nmean = 0.5',
    'task = "detect"\nhead = "corners"\n[outputs.boxes]\nunits = "fractions"\n'
    "[outputs.scores]\nbackground = 0",
]
METADATA = "names={0: 'a\\u00e9', 1: np.str_(\"b\")}\nimgsz=[32, 32]\nargs={'nms': False}\nstride=32\ntask="
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "categories": [{"id": 7, "name": "cat"}],
    "annotations": [{"image_id": 1, "category_id": 7, "bbox": [1, 2, 3, 4], "iscrowd": 0}],
}
LAYERS = {
    "net/input_layer1": {"type": "input_layer", "output": ["net/add"], "original_names": ["a"]},
    "net/input_layer2": {"type": "input_layer", "output": ["net/add"]},
    "net/add": {"type": "add", "output": ["net/output_layer1"], "original_names": ["y"]},
    "net/output_layer1": {"type": "output_layer"},
}


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def pictures():
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 3, (7, 9, 3), np.uint8))
    exif = Image.Exif()
    exif[0x112] = 6
    kinds = {
        "JPEG": ("L RGB CMYK", [{"exif": exif}, {"progressive": True}]),
        "PNG": ("1 L P RGBA I;16", [{"exif": exif}]),
        "BMP": ("1 L P RGB RGBA", [{}]),
        "GIF": ("L P", [{"transparency": 1}]),
        "PPM": ("L RGB", [{}]),
        "TIFF": ("1 L P RGBA CMYK YCbCr", [{}, {"compression": "tiff_lzw"}]),
        "WEBP": ("RGB", [{"exif": exif}, {"lossless": True}, {"save_all": True, "append_images": [picture]}]),
    }
    for kind, (modes, settings) in kinds.items():
        for mode in modes.split():
            for options in settings:
                file = io.BytesIO()
                picture.convert("L" if mode == "I;16" else mode).convert(mode).save(file, kind, **options)
                yield file.getvalue()
    # Pillow writes no run lengths.
    for bits, compression in [(8, 1), (4, 2)]:
        header = struct.pack("<IHHIIiiHHIIiiII", 0, 0, 0, 62, 40, 4, 2, 1, bits, compression, 0, 0, 0, 2, 0)
        yield b"BM" + header + bytes(8) + bytes([2, 1, 0, 2, 1, 0, 0, 0, 0, 3, 1, 0, 1, 0, 0, 1])


def requests():
    def request(datatype, shape, **fields):
        inputs = [{"name": "x", "datatype": datatype, "shape": shape, **fields}]
        return json.dumps({"id": "1", "inputs": inputs, "parameters": {"top": 1}, "outputs": []}).encode()

    for datatype in ["FP16", "FP64", "INT8", "UINT64", "BOOL"]:
        yield request(datatype, [2, 1], data=[[0], [1]])
    yield request("BYTES", [1], data=["YWJj"])
    for datatype in ["FP32", "BYTES"]:
        yield request(datatype, [1], parameters={"binary_data_size": 4}) + bytes(5)


def hefs():
    message = b"\x0a\x02\x08\x01net/input_layer1"
    for version, size in enumerate([32, 28, 44, 56]):
        yield (b"\x01HEF" + struct.pack(">II", version, len(message))).ljust(size, b"\0") + message


def seeds():
    arrays = [np.ones((2, 3), kind) for kind in ["<f4", ">i2", "f2", "?"]] + [np.ones((2, 3, 4), order="F")]
    return {
        "actions": ['sep=;\n"elbow";shoulder;note\n1,5;2;"a""b"\n', "1,2\r\n3,4".encode("utf-16")],
        "class_list": ["file,label\na.jpg,great white shark\n", "# a note\n1 a\n"],
        "class_names": [
            "cat\r\n\r\n dog \n",
            "cat\ndog".encode("utf-16"),
            '{"0": ["n0", "cat"]}',
            '{"cat": 0}',
        ],
        "coco": [json.dumps(COCO)],
        "csv_labels": [
            "file,image_width,image_height,name,class,x1,y1,x2,y2,rle\na.jpg,2,2,cat,0,0,0,1,2,022\n"
        ],
        "data_yaml": [
            "path: .\nval: [., list.txt]\nnc: 2\nnames: [dog, cat]\n",
            "train: ../.\nkpt_shape: [1, 3]\nnames:\n  0: &a cat\n  1: *a\n",
        ],
        "fiftyone": ['{"classes": ["dog", "cat"], "labels": {"a": 1, "b": {"label": "cat"}, "c": null}}'],
        "mask_legend": [
            "# a note\nbackground:0,0,0::\ncat:1,2,3::\n",
            "Pixel Value, Class\n0, dog\n1, cat\n",
        ],
        "video_log": [
            "[info]  Duration: 00:00:01.5,\n[info] Stream: Video: h264, 10 fps,\n"
            "[f] config in time_base: 1/10,\n[f] n: 0 pts: 3 pts_time:0.3 sar:1/1 s:4x2 i:P\n"
        ],
        "engine": [path.read_bytes() for path in ENGINES],
        "har": [json.dumps({"layers": LAYERS})],
        "hef": hefs(),
        "manifest": [zipfile.ZipFile(path).read("manifest.json") for path in ENGINES],
        "metadata": [METADATA + task for task in ["detect", "classify", "pose"]],
        "npy": [written(lambda file, array=array: np.save(file, array)) for array in arrays],
        "npz": [
            written(lambda file, save=save: save(file, *arrays)) for save in [np.savez, np.savez_compressed]
        ],
        "onnx": operator_models(),
        "picture": pictures(),
        "recipe": RECIPES,
        "request": requests(),
        "yolo": ["0 0.5 0.5 0.2 0.2\ncat 0.1 0.1 0.2 0.1 0.2 0.3\n"],
    }
