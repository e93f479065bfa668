"""The back ends over onnxruntime-gpu, on the stand-in of tests/backends/onnxruntime_gpu."""

import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from gate import assert_says, checks_of
from support import json_of
from tiny_models import node, noise

CUDA, TENSORRT = BOTH = ["onnxruntime-cuda", "onnxruntime-tensorrt"]
STRICT = "session.disable_cpu_ep_fallback"
WEIGHTS = {"w1": noise(16, 8, 3, 3) - 0.5, "w2": noise(8, 16, 1, 1, seed=1) - 0.5}
LAYERS = [node("Conv", ["x, y", "w1"], ["a"]), node("Relu", ["a"], ["b"]), node("Conv", ["b", "w2"], ["y"])]


class Machine:
    """A virtual environment with the stand-in installed, and a driver."""

    def __init__(self, assay, stand_ins, folder):
        self.assay = assay
        self.folder = folder
        self.packages = folder / "venv/lib/python3.10/site-packages"
        shutil.copytree(stand_ins / "packages", self.packages)
        self.capi = self.packages / "onnxruntime/capi"
        (folder / "sessions").mkdir()
        self.variables = {
            "PATH": "",
            "XDG_CACHE_HOME": str(folder / "cache"),
            "VIRTUAL_ENV": str(folder / "venv"),
            "LD_LIBRARY_PATH": str(stand_ins / "driver"),
            "ASSAY_STAND_IN_GPU": "Orin",
            "ASSAY_STAND_IN_SESSIONS": str(folder / "sessions"),
        }

    def __call__(self, *arguments, status=0, **variables):
        return self.assay(*arguments, status=status, cwd=self.folder, env=self.variables | variables)

    def build(self, model, backend, *flags, **options):
        return self("build", model, "-o", "a.assay", "--backend", backend, "--json", *flags, **options)

    def backends(self, **variables):
        return {one["name"]: one for one in json_of(self("--version", "--json", **variables))["backends"]}

    def sessions(self):
        """Each one's settings, and its graph."""
        paths = sorted(self.folder.glob("sessions/*.txt"), key=lambda path: int(path.stem))
        return [
            dict(line.split("=", 1) for line in path.read_text().splitlines())
            | {"graph": onnx.load(path.with_suffix(".onnx")).graph}
            for path in paths
        ]


@pytest.fixture
def machine(assay, program, tmp_path):
    stand_ins = program.parents[1] / "tests/onnxruntime_gpu"
    if not stand_ins.is_dir():
        pytest.fail(f"{stand_ins} is missing: run `make all`", pytrace=False)
    return Machine(assay, stand_ins, tmp_path)


@pytest.fixture
def network(save):
    return save(LAYERS, {"x, y": ["batch", 8, 9, 9]}, {"y": ["batch", 8, 7, 7]}, WEIGHTS)


@pytest.mark.parametrize(("backend", "providers"), [(CUDA, "cuda "), (TENSORRT, "tensorrt cuda ")])
def test_fp32_is_gated_with_no_tf32_and_no_cpu(machine, network, describe, backend, providers):
    report = json_of(machine.build(network, backend, "--batch", "1,2,4"))
    assert report["backend"] == backend
    assert {checks_of(report)[name]["status"] for name in ("parity", "sensitivity", "batch")} == {"pass"}
    (session,) = machine.sessions()
    assert (session["providers"], session["use_tf32"], session[STRICT]) == (providers, "0", "1")
    engine = describe(machine.folder / "a.assay")
    assert (engine["format"], engine["target"]) == (2, f"{backend} 1.18.0 on Orin (sm_87)")


def test_tensorrt_gets_the_profile_and_an_unoptimised_graph(machine, network):
    machine.build(network, TENSORRT, "--batch", "1,2,4", "--workspace", "1M")
    (session,) = machine.sessions()
    name = session["graph"].input[0].name
    assert "," not in name
    assert [session[f"trt_profile_{one}_shapes"] for one in ("min", "opt", "max")] == [
        f"{name}:{batch}x8x9x9" for batch in (1, 2, 4)
    ]
    assert {
        session[key] for key in ("optimization", "tf32_override", "trt_fp16_enable", "trt_int8_enable")
    } == {"0"}
    assert session["trt_max_workspace_size"] == str(1 << 20)


@pytest.mark.parametrize("backend", BOTH)
def test_fp16_is_in_the_graph(machine, network, backend):
    assert_says(checks_of(json_of(machine.build(network, backend, "--fp16")))["parity"], "pass", "in FP16")
    session = machine.sessions()[0]
    assert {one.data_type for one in session["graph"].initializer} == {onnx.TensorProto.FLOAT16}
    assert session.get("trt_fp16_enable") == {CUDA: None, TENSORRT: "1"}[backend]


def test_int8_on_tensorrt_is_symmetric(machine, network):
    np.savez(machine.folder / "in.npz", **{"x, y": noise(48, 8, 9, 9)})
    machine.build(network, TENSORRT, "--precision", "int8", "--max-drop", "10%", "--samples", "in.npz")
    session = machine.sessions()[0]
    constants = {one.name: onnx.numpy_helper.to_array(one) for one in session["graph"].initializer}
    zeros = [constants[one.input[2]] for one in session["graph"].node if one.op_type == "DequantizeLinear"]
    assert [(zero.dtype, zero.any()) for zero in zeros] == [(np.int8, False)] * 4
    assert session["trt_int8_enable"] == "1"


def test_a_plan_is_built_once_for_each_gpu(machine, network):
    machine.build(network, TENSORRT)
    for gpu in ("Orin", "T4", "T4"):
        machine("bench", "a.assay", "--runs", 1, ASSAY_STAND_IN_GPU=gpu)
    assert [one["plan"] for one in machine.sessions()] == ["built", "loaded", "built", "loaded"]


@pytest.mark.parametrize("backend", BOTH)
def test_a_node_without_a_gpu_kernel_is_named_and_not_run_on_the_cpu(machine, save, backend):
    nodes = [node("Relu", ["x"], ["a"]), node("Sin", ["a"], ["y"], "cpu_only")]
    model = save(nodes, {"x": [1, 8]}, {"y": [1, 8]})
    assert "would run Sin 'cpu_only' on the CPU" in machine.build(model, backend, status=2).stderr
    assert all(STRICT in session for session in machine.sessions())


def test_only_arithmetic_on_shapes_is_left_to_the_host(machine, save):
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Relu", ["x"], ["a"]),
        node("Reshape", ["a", "shape"], ["y"]),
    ]
    machine.build(save(nodes, {"x": ["batch", 8]}, {"y": ["batch", 8]}), CUDA, "--batch", "1,2,4")
    proof, used = machine.sessions()
    assert (STRICT in proof, len(proof["graph"].node)) == (True, 2)
    assert (STRICT in used, len(used["graph"].node)) == (False, 3)


def test_auto_times_them(machine, network):
    result = machine("build", network, "-o", "a.assay", "--verbose")
    assert all(f"compiling for {backend}" in result.stderr for backend in BOTH)
    assert "timing the back ends" in result.stderr
    assert [one["providers"] for one in machine.sessions()][:2] == ["cuda ", "tensorrt cuda "]


def test_an_engine_does_not_move_to_the_cpu_where_the_gpu_is_missing(machine, network):
    machine.build(network, CUDA)
    message = machine("bench", "a.assay", status=2, ASSAY_STAND_IN_GPU="none").stderr
    assert "'onnxruntime-cuda' is not present" in message
    assert "the NVIDIA driver finds no GPU" in message


def test_where_the_library_is_looked_for(machine):
    places = {
        "VIRTUAL_ENV": machine.folder / "venv",
        "CONDA_PREFIX": machine.folder / "venv",
        "PYTHONPATH": machine.packages,
        "ASSAY_ONNXRUNTIME_GPU": machine.packages / "onnxruntime",
    }
    del machine.variables["VIRTUAL_ENV"]
    for variable, place in places.items():
        assert machine.backends(**{variable: str(place)})[TENSORRT]["present"], variable
    assert machine.backends(ASSAY_ONNXRUNTIME_GPU=str(machine.capi / "libonnxruntime.so.1"))[CUDA]["present"]
    relative = machine.backends(PYTHONPATH=os.path.relpath(machine.packages, machine.folder))
    assert "Orin" not in relative[CUDA]["detail"]


@pytest.mark.parametrize(
    ("removed", "variables", "backend", "phrases"),
    [
        (
            [],
            {"ASSAY_ONNXRUNTIME_GPU": "/nowhere"},
            CUDA,
            ["ASSAY_ONNXRUNTIME_GPU is '/nowhere'", "does not exist"],
        ),
        ([], {"ASSAY_STAND_IN_VERSION": "1.17.3"}, CUDA, ["ONNX Runtime 1.17.3", "1.18 or later"]),
        ([], {"ASSAY_STAND_IN_FAULT": "provider"}, CUDA, ["cannot load its provider", "driver version"]),
        (["libonnxruntime.so.1"], {}, CUDA, ["has no libonnxruntime.so"]),
        (["libonnxruntime_providers_tensorrt.so"], {}, TENSORRT, ["no TensorrtExecutionProvider"]),
        (
            ["libcublas.so.99", "libnvinfer.so.99"],
            {"ASSAY_STAND_IN_GPU": "none"},
            TENSORRT,
            ["finds no GPU", "needs libcublas.so.99, libnvinfer.so.99"],
        ),
    ],
)
def test_what_is_missing_is_named(machine, network, removed, variables, backend, phrases):
    for name in removed:
        next(machine.packages.rglob(name)).unlink()
    message = machine.build(network, backend, status=2, **variables).stderr
    assert all(phrase in message for phrase in phrases), message
    assert not (machine.folder / "a.assay").exists()
    assert not machine.backends(**variables)[backend]["present"]


def in_python(machine, code):
    variables = {name: value for name, value in machine.variables.items() if name != "VIRTUAL_ENV"}
    code = f"import sys; sys.path.insert(0, {str(machine.packages)!r}); import assay, numpy\n{code}"
    return subprocess.run(
        [sys.executable, "-s", "-c", code],
        env=variables,
        cwd=machine.folder,
        capture_output=True,
        text=True,
        check=False,
    )


def test_python_finds_the_library_on_its_own_path(machine, network):
    result = in_python(
        machine,
        f"assay.build({str(network)!r}, 'a.assay', backend={CUDA!r})\n"
        "print(assay.Engine('a.assay')({'x, y': numpy.ones((1, 8, 9, 9), 'f')})['y'][0, 0, 0, 0])",
    )
    expected = WEIGHTS["w2"][0].ravel() @ np.maximum(WEIGHTS["w1"].sum((1, 2, 3)), 0)
    assert float(result.stdout or "nan") == pytest.approx(expected, rel=1e-4), result.stderr
    assert [one["providers"] for one in machine.sessions()] == ["cuda "] * 2


def test_providers_that_another_runtime_has_loaded_are_left_alone(machine, network):
    libraries = [str(next(machine.packages.rglob(name))) for name in ("libcublas*", "*providers_cuda.so")]
    result = in_python(
        machine,
        f"import ctypes; list(map(ctypes.CDLL, {libraries!r}))\n"
        f"assay.build({str(network)!r}, 'a.assay', backend={CUDA!r})",
    )
    assert "another ONNX Runtime in this process" in result.stderr
