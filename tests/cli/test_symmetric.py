"""Symmetric INT8: TensorRT's form, on the CPU and on the mock of tests/engine/mock/tensorrt.cc."""

import os

import numpy as np
import onnx
import pytest
from gate import assert_says, checks_of
from onnx import numpy_helper
from support import json_of
from tiny_models import node, noise

WEIGHTS = {
    "w1": noise(16, 8, 3, 3) - 0.5,
    "b1": noise(16, seed=2),
    "w2": noise(16, 4, 2, 2, seed=1) - 0.5,
    "w3": noise(14, 5, seed=3) - 0.5,
}
LAYERS = [
    node("Conv", ["x", "w1", "b1"], ["a"], name="first"),
    node("Relu", ["a"], ["b"]),
    node("ConvTranspose", ["b", "w2"], ["c"], name="second", strides=[2, 2]),
    node("MatMul", ["c", "w3"], ["y"], name="third"),
]
SAMPLES = noise(48, 8, 9, 9) * 3 - 2


@pytest.fixture
def run(assay, program, tmp_path):
    variables = {
        "ASSAY_MODULE_PATH": str(program.parents[1] / "tests/plan_modules"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }

    def call(*arguments, gpu="first", status=0):
        env = os.environ | variables | {"ASSAY_MOCK_GPU": gpu}
        return assay(*arguments, cwd=tmp_path, env=env, status=status)

    return call


@pytest.fixture
def lower(run, save, tmp_path):
    model = save(LAYERS, {"x": ["batch", 8, 9, 9]}, {"y": ["batch", 4, 14, 5]}, WEIGHTS)

    def build(*flags, samples=SAMPLES, engine="a.assay", status=0):
        np.savez(tmp_path / "in.npz", x=samples)
        flags = ("--precision", "int8", "--max-drop", "20%", "--samples", "in.npz", "--json", *flags)
        return run("build", model, "-o", engine, *flags, status=status)

    return build


@pytest.fixture
def answers(run, tmp_path):
    def of(engine, **machine):
        run("run", engine, "in.npz", "-o", "out.npz", **machine)
        return np.load(tmp_path / "out.npz")["y"]

    return of


def assert_symmetric(graph):
    constants = {one.name: numpy_helper.to_array(one) for one in graph.initializer}
    producers = {one.output[0]: one for one in graph.node}
    layers = {one.name: one for one in graph.node}
    for name, axis in {"first": 0, "second": 1, "third": 1}.items():
        activation, weights = (producers[one] for one in layers[name].input[:2])
        assert activation.op_type == weights.op_type == "DequantizeLinear"
        for zero in (constants[activation.input[2]], constants[weights.input[2]]):
            assert zero.dtype == np.int8
            assert not zero.any()
        levels, scales = (constants[one] for one in weights.input[:2])
        assert levels.dtype == np.int8
        assert scales.shape == (levels.shape[axis],)
        assert (np.abs(np.moveaxis(levels, axis, 0)).reshape(len(scales), -1).max(1) == 127).all()
    assert constants[layers["first"].input[2]].dtype == np.float32
    assert constants["x (scale)"] == pytest.approx(2 / 127, rel=1e-3)


def test_tensorrt_takes_the_saved_model_only_if_it_is_symmetric(lower, run, answers, tmp_path):
    lower("--save-onnx", "unsigned.onnx")
    refusal = run("build", "unsigned.onnx", "-o", "q.assay", "--backend", "tensorrt", status=2).stderr
    assert "the zero point must be INT8" in refusal  # The stand-in parser's reason is passed on.
    assert "--backend auto would try the others" in refusal
    assert not (tmp_path / "q.assay").exists()

    checks = checks_of(json_of(lower("--symmetric", "--save-onnx", "q.onnx")))
    assert_says(checks["precision"], "pass", "3 layers in symmetric INT8")
    onnx.checker.check_model(tmp_path / "q.onnx", full_check=True)
    assert_symmetric(onnx.load(tmp_path / "q.onnx").graph)
    run("build", "q.onnx", "-o", "q.assay", "--backend", "tensorrt")
    ours = answers("a.assay")
    assert np.abs(ours - answers("q.assay")).mean() < 1e-4 * np.abs(ours).max()


def test_the_tensorrt_back_end_implies_it(lower, run, tmp_path):
    report = json_of(lower("--backend", "tensorrt", "--batch", "1,2,4", "--save-plan", "a.trt"))
    assert report["backend"] == "tensorrt"
    assert_symmetric(onnx.load_from_string((tmp_path / "a.trt").read_bytes().split(b"\n", 2)[2]).graph)
    run("verify", "a.assay", "--samples", "in.npz", gpu="second")


def test_a_plan_from_other_samples_is_not_taken_from_the_cache(lower, answers):
    lower("--backend", "tensorrt", samples=SAMPLES / 10, engine="narrow.assay")
    answers("narrow.assay", gpu="second")
    lower("--backend", "tensorrt")
    np.testing.assert_allclose(answers("a.assay", gpu="second"), answers("a.assay"), atol=1e-4)


def test_only_a_symmetric_engine_needs_format_2(lower, describe, tmp_path):
    lower()
    assert describe(tmp_path / "a.assay")["format"] == 1
    assert not json_of(lower("--symmetric"))["up_to_date"]
    assert describe(tmp_path / "a.assay")["format"] == 2
    assert json_of(lower("--symmetric"))["up_to_date"]


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (("--symmetric",), "--symmetric needs --precision int8"),
        (("--precision", "int8", "--backend", "cuda"), "'cuda' has no INT8"),
        (("--precision", "int8", "--backend", "onnxruntime-cuda"), "'onnxruntime-cuda' has no INT8"),
        (("--precision", "int8", "--symmetric", "--backend", "hailo"), "leave out --symmetric"),
    ],
)
def test_flags_that_do_not_go_together(assay, model, output, flags, phrase):
    assert phrase in assay("build", model, "-o", output, *flags, status=2).stderr
