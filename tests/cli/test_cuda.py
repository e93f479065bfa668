"""The cuda back end without a GPU: its refusals, its logic on the host as the module `hosted`, and the
real module with the real cuDNN over a stand-in for the driver."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny_models
from stand_in_gpu import GPUS, StandInGpu, driver_of, share_of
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
@pytest.mark.slow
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


@pytest.fixture
def stand_in(program, module, tmp_path):
    if not driver_of(program).exists():
        pytest.skip("the stand-in driver needs CUDA 13 and cuDNN 9.11")
    return lambda name, **options: StandInGpu(program, tmp_path, name, **options)


def blocks_of_a_detector(path):
    """SiLU layers within a concatenation, a residual, a transposed layer, and a product of two results."""
    node = tiny_models.node
    constants = {"tokens": np.array([0, 16, 64])}

    def conv(source, name, shape, op="Conv", **attributes):
        constants[f"{name}.w"] = (tiny_models.noise(*shape, seed=len(constants)) - 0.5) / 3
        constants[f"{name}.b"] = tiny_models.noise(16, seed=len(constants)) - 0.5
        return node(op, [source, f"{name}.w", f"{name}.b"], [name], name=name, **attributes)

    def silu(name):
        return [node("Sigmoid", [name], [f"{name}.s"]), node("Mul", [name, f"{name}.s"], [f"{name}.y"])]

    nodes = [
        conv("x", "stem", (16, 3, 3, 3), strides=[2, 2], pads=[0, 0, 1, 1]),
        node("Relu", ["stem"], ["stem.y"]),
        conv("stem.y", "inner", (16, 16, 3, 3), pads=[1] * 4),
        *silu("inner"),
        node("Add", ["inner.y", "stem.y"], ["sum"]),
        node("Concat", ["stem.y", "sum"], ["both"], axis=1),
        conv("both", "up", (32, 16, 2, 2), "ConvTranspose", strides=[2, 2]),
        node("Reshape", ["up", "tokens"], ["rows"]),
        node("Transpose", ["rows"], ["columns"], perm=[0, 2, 1]),
        node("MatMul", ["rows", "columns"], ["y"], name="product"),
    ]
    return tiny_models.save(path, nodes, {"x": ["batch", 3, 8, 8]}, {"y": ["batch", 16, 16]}, constants)


def operations_of(profile):
    return {layer["name"]: layer["operation"] for layer in profile.report["layers"] if layer["flops"]}


@pytest.mark.parametrize("name", GPUS)
@pytest.mark.slow
def test_the_real_module_passes_the_gate_on_tensor_cores_and_loads_without_compiling(
    stand_in, tmp_path, name
):
    gpu, engine = stand_in(name, favors_cudnn=True), tmp_path / "engine.assay"
    built = gpu.build(blocks_of_a_detector(tmp_path / "model.onnx"), engine, "--fp16", "--batch", "1,1,3")
    assert built.compilations > 0
    assert {check["name"]: check["status"] for check in built.report["checks"]}["parity"] == "pass"

    for batch in (1, 2, 3):
        loaded = gpu.profile(engine, "--batch", batch)
        assert (loaded.compilations, loaded.timings) == (0, 0)
        assert share_of(loaded, "tensor cores") == share_of(loaded, "Conv")
    operations = operations_of(loaded)
    assert all("cudnn" in operations[layer] for layer in ("stem", "inner", "up")), operations
    assert operations["product"] == "MatMul cublas"


@pytest.mark.slow
def test_on_a_t4_our_kernel_takes_the_slices_that_cudnn_cannot_fuse(stand_in, tmp_path):
    gpu, engine = stand_in("T4"), tmp_path / "engine.assay"
    gpu.build(blocks_of_a_detector(tmp_path / "model.onnx"), engine, "--fp16")
    assert operations_of(gpu.profile(engine))["inner"] == "Conv 3x3 mma fp16 (our kernel, tensor cores)"


@pytest.mark.slow
def test_the_real_module_prepares_pictures_and_on_another_gpu_is_tuned_once(stand_in, tmp_path):
    engine = tmp_path / "engine.assay"
    stand_in("H100").build(DEMO / "shapes.onnx", engine, "--recipe", DEMO / "recipe.toml", "--size", "24x32")
    runs = [
        stand_in("Orin").assay("run", engine, DEMO / "pictures/shapes1.jpg", "-o", tmp_path / str(run))
        for run in range(2)
    ]
    assert runs[0].timings > 0
    assert runs[1].timings == 0
    assert pixels(runs[1].report["mask"]).shape == (192, 256)
