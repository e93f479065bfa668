"""The cuda back end without a GPU: its refusals, and its logic on the host as the module `hosted`."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import pytest
import tiny_models
from support import DEMO, RED, json_of, lines_of, paint, pixels


def has_driver():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


@pytest.fixture
def hosted(program, tmp_path):
    modules = program.parents[1] / "tests/hosted"
    return os.environ | {"ASSAY_MODULE_PATH": str(modules), "XDG_CACHE_HOME": str(tmp_path / "cache")}


@pytest.fixture
def module(program):
    if not shutil.which("nvcc"):
        pytest.skip("there is no CUDA toolkit")
    return program.parents[1] / "lib/libassay_cuda.so"


def test_the_module_holds_code_for_each_gpu_and_ptx_for_later_ones(module):
    assert set(re.findall(rb"-arch sm_(\d+)", module.read_bytes())) >= {b"75", b"80", b"86", b"89", b"90"}
    # PTX is stored compressed.
    assert "code=[compute_90,sm_90]" in (module.parents[1] / "compile_commands.json").read_text()


@pytest.mark.skipif(has_driver(), reason="there is an NVIDIA driver")
@pytest.mark.parametrize("loaded", [False, True])
def test_without_a_driver_cuda_is_refused_and_never_swapped(assay, module, model, output, tmp_path, loaded):
    # Beside the library, the module is not even loaded. From anywhere else it is, and finds out for itself.
    if loaded:
        Path(tmp_path / module.name).symlink_to(module)
    environment = os.environ | {"ASSAY_MODULE_PATH": str(tmp_path)}
    result = assay("build", model, "-o", output, "--backend", "cuda", status=2, env=environment)
    assert "no NVIDIA driver" in result.stderr
    assert not output.exists()


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_the_demo_passes_the_gate_and_gives_the_cpus_masks(assay, hosted, tmp_path, precision):
    masks = {}
    for backend in ("hosted", "cpu"):
        engine = tmp_path / f"{backend}.assay"
        flags = ["--recipe", DEMO / "recipe.toml", "--size", "24x32", "--precision", precision]
        assay("build", DEMO / "shapes.onnx", "-o", engine, "--backend", backend, *flags, env=hosted)
        result = assay(
            "run", engine, DEMO / "pictures/shapes1.jpg", "-o", tmp_path / backend, "--json", env=hosted
        )
        masks[backend] = pixels(json_of(result)["mask"])
    assert masks["hosted"].shape == (192, 256)
    assert (masks["hosted"] == masks["cpu"]).mean() > 0.995


def test_boxes_are_filtered_on_the_device_for_any_count_of_pictures(assay, hosted, detector, tmp_path):
    engine = tmp_path / "hosted.assay"
    model = tiny_models.detector(tmp_path / "model.onnx")
    assay("build", model, "-o", engine, "--backend", "hosted", "--batch", "2,2,4", env=hosted)
    colors = [RED, (0, 255, 0), (0, 0, 0), RED, RED]
    pictures = [paint(tmp_path / f"{i}.png", color, (40 + i, 40 + i)) for i, color in enumerate(colors)]

    def boxes(which):
        lines = lines_of(assay("run", which, *pictures, "--json", env=hosted))
        return [
            [(box["label"], [round(x, 2) for x in box["xyxy"]]) for box in line["boxes"]] for line in lines
        ]

    assert boxes(engine) == boxes(detector)
    assert [len(found) for found in boxes(engine)] == [1, 1, 0, 1, 1]
