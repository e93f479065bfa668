"""Lowering to INT8."""

import numpy as np
import onnx
import pytest
from support import RED, json_of, paint
from tiny_models import floats, node, noise

WEIGHTS = {"w1": noise(16, 8, 3, 3) - 0.5, "w2": noise(8, 16, 1, 1, seed=1) - 0.5}
LAYERS = [
    node("Conv", ["x", "w1"], ["a"], name="first"),
    node("Relu", ["a"], ["b"]),
    node("Conv", ["b", "w2"], ["y"], name="second"),
]


@pytest.fixture
def network(save):
    return save(LAYERS, {"x": ["batch", 8, 9, 9]}, {"y": ["batch", 8, 7, 7]}, WEIGHTS)


@pytest.fixture
def lower(assay, output, tmp_path):
    def build(model, *flags, status=0, **arrays):
        np.savez(tmp_path / "in.npz", **(arrays or {"x": noise(48, 8, 9, 9)}))
        result = assay(
            "build",
            model,
            "-o",
            output,
            "--precision",
            "int8",
            "--samples",
            tmp_path / "in.npz",
            "--json",
            *flags,
            status=status,
        )
        return {check["name"]: check for check in json_of(result)["checks"]}

    return build


def test_the_engine_and_the_saved_model_agree_with_the_float_one(assay, lower, network, output, tmp_path):
    checks = lower(network, "--max-drop", "5%", "--batch", "1,2,4", "--save-onnx", tmp_path / "q.onnx")
    assert "2 layers in INT8" in checks["precision"]["message"]
    assert "24 held-out samples" in checks["precision"]["message"]
    onnx.checker.check_model(tmp_path / "q.onnx", full_check=True)
    assay("verify", output)

    assay("build", tmp_path / "q.onnx", "-o", tmp_path / "q.assay", "--backend", "onnxruntime")
    assay("build", network, "-o", tmp_path / "float.assay")
    for name in ("out", "q", "float"):
        assay("run", tmp_path / f"{name}.assay", tmp_path / "in.npz", "-o", tmp_path / f"{name}.npz")
    ours, saved, exact = (np.load(tmp_path / f"{name}.npz")["y"] for name in ("out", "q", "float"))
    assert 0 < np.abs(ours - exact).max() < 0.05 * np.abs(exact).max()
    assert np.abs(ours - saved).mean() < np.abs(ours - exact).mean() / 3


def test_the_layer_that_hurts_stays_in_float(lower, save):
    """The second layer's input has one huge channel, which it ignores."""
    weights = {name: value.copy() for name, value in WEIGHTS.items()}
    weights["w1"][0], weights["w2"][:, 0] = 50, 0
    model = save(LAYERS, {"x": [1, 8, 9, 9]}, {"y": [1, 8, 7, 7]}, weights)
    assert "for accuracy: second" in lower(model, "--max-drop", "3%")["precision"]["message"]
    assert lower(model, "--max-drop", "3%", "--all-int8", status=1)["precision"]["status"] == "fail"
    assert (
        lower(model, "--max-drop", "3%", "--all-int8", "--keep-float", "sec*")["precision"]["status"]
        == "pass"
    )


def test_a_column_in_small_units_is_not_hidden_by_one_in_large_units(lower, save):
    inputs = noise(48, 8) * floats([1000, *[1] * 7])
    model = save(
        [node("MatMul", ["x", "w"], ["y"])], {"x": [1, 8]}, {"y": [1, 8]}, {"w": np.eye(8, dtype=np.float32)}
    )
    assert "the engine is all FP32" in lower(model, x=inputs)["precision"]["message"]


def test_shared_weights_are_quantised_in_the_saved_model_too(lower, save, tmp_path):
    nodes = [node("Identity", ["w1"], ["shared"]), node("Conv", ["x", "shared"], ["y"])]
    model = save(nodes, {"x": [1, 8, 9, 9]}, {"y": [1, 16, 7, 7]}, {"w1": WEIGHTS["w1"]})
    lower(model, "--all-int8", "--save-onnx", tmp_path / "q.onnx")
    assert [one.op_type for one in onnx.load(tmp_path / "q.onnx").graph.node].count("DequantizeLinear") == 2


def test_few_samples_get_a_warning(lower, network):
    assert "too few" in lower(network, x=noise(8, 8, 9, 9))["calibration"]["message"]


def test_no_samples_and_copies_are_refused(assay, model, output, tmp_path):
    flags = [model, "-o", output, "--precision", "int8"]
    assert "--samples" in assay("build", *flags, status=2).stderr
    for index in range(64):
        paint(tmp_path / f"copies/{index}.png", RED)
    (tmp_path / "recipe.toml").write_text('task = "classify"')
    result = assay(
        "build", *flags, "--recipe", tmp_path / "recipe.toml", "--samples", tmp_path / "copies", status=1
    )
    assert "only 1 is distinct" in result.stdout


@pytest.mark.parametrize(("gain", "status"), [(1, 0), (1e5, 1)])
def test_verify_finds_an_input_that_eight_bits_throughout_would_lose(assay, save, tmp_path, gain, status):
    nodes = [
        node("Mul", ["seen", "gain"], ["features"]),
        node("Concat", ["features", "token"], ["tokens"], name="join", axis=1),
        node("MatMul", ["tokens", "mix"], ["y"]),
    ]
    mix = (noise(16, 4) - 0.5) / np.repeat([gain, 1], 8)[:, None].astype(np.float32)
    model = save(nodes, {"seen": [1, 8], "token": [1, 8]}, {"y": [1, 4]}, {"gain": floats(gain), "mix": mix})
    np.savez(tmp_path / "in.npz", seen=noise(48, 8), token=noise(1, 8, seed=3).repeat(48, 0))
    text = assay(
        "verify", model, "--precision", "int8", "--samples", tmp_path / "in.npz", status=status
    ).stdout
    assert "'token' is constant" in text
    assert ("at Concat 'join'" in text) == bool(status)


def test_mobilenet_keeps_its_accuracy(assay, shared_data, output):
    data = shared_data / "imagenet"
    assay(
        "build",
        shared_data / "models/mobilenetv2.onnx",
        "--recipe",
        "imagenet",
        "--precision",
        "int8",
        "--samples",
        data,
        "-o",
        output,
    )
    assay("eval", output, data, "--min", "top1=0.67")
    assert any(
        " int8" in layer["operation"]
        for layer in json_of(assay("bench", output, "--layers", "--json", "--runs", 1))["layers"]
    )
