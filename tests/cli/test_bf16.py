"""--precision bf16: on the processor's own instructions, or in the gate's simulation of them."""

import json
import zipfile

import numpy as np
import pytest
from gate import assert_says
from support import json_of
from tiny_models import floats, node, noise

ROW = {"x": [1, 8]}, {"y": [1, 8]}
BF16 = "--precision", "bf16"


@pytest.fixture
def network(save):
    nodes = [
        node("MatMul", ["x", "early"], ["a"], name="first"),
        node("Relu", ["a"], ["b"]),
        node("MatMul", ["b", "late"], ["y"], name="last"),
    ]
    return save(nodes, *ROW, {"early": noise(8, 8, seed=1), "late": noise(8, 8, seed=2) - 0.5})


def test_an_engine_is_gated_and_can_be_replayed_where_bf16_is_real(assay, describe, gate, network):
    checks = gate.passes(network, *BF16, backend="auto", samples={"x": noise(6, 8)}, check="precision")
    assert_says(checks["precision"], "pass", "2 layers in BF16")
    info = describe(gate.engine)
    assert (info["precision"], info["backend"], info["format"]) == ("bf16", "cpu", 4)
    example = json.loads(zipfile.ZipFile(gate.engine).read("manifest.json"))["examples"][0]
    assert example["limits"]["y"] > 1e-2
    assay("verify", gate.engine)


def test_a_model_that_needs_the_bits_is_refused_until_its_layer_is_kept(gate, save):
    """The layer takes differences of numbers near 1000, which BF16 holds only to 4."""
    differences = floats(np.eye(8) - np.roll(np.eye(8), 1, 0))
    model = save([node("MatMul", ["x", "w"], ["y"], name="differ")], *ROW, {"w": differences})
    samples = {"x": 1000 + noise(6, 8)}
    checks = gate.build(model, *BF16, samples=samples, status=1)
    assert any(check["status"] == "fail" and "BF16" in check["message"] for check in checks.values())
    gate.build(model, *BF16, "--keep-float", "differ", samples=samples)


def test_it_is_never_chosen_unasked(assay, gate, network):
    gate.build(network, backend="auto")
    layers = json_of(assay("bench", gate.engine, "--layers", "--json", "--runs", 1))["layers"]
    assert not any("bf16" in layer["operation"] for layer in layers)


def test_other_back_ends_and_finished_engines_refuse_it(assay, gate, network, output):
    assert (
        "has no BF16"
        in assay("build", network, "-o", output, *BF16, "--backend", "onnxruntime", status=2).stderr
    )
    gate.build(network)
    assert "precision is settled" in assay("verify", gate.engine, *BF16, status=2).stderr


def test_an_fp16_model_is_refused(assay, shared_data, output):
    model = shared_data / "models/squeezenet_fp16.onnx"
    assert "export it in FP32" in assay("build", model, "-o", output, *BF16, status=2).stderr


@pytest.mark.parametrize(
    ("name", "flags", "data"),
    [("yolo11n", ["--size", 320], "coco/images"), ("mobilenetv2", ["--recipe", "imagenet"], "imagenet")],
)
def test_trained_models_pass_on_photos(gate, shared_data, name, flags, data):
    checks = gate.build(shared_data / f"models/{name}.onnx", *BF16, *flags, samples=shared_data / data)
    assert_says(checks["precision"], "pass", "layers in BF16")
