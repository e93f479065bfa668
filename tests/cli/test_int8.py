"""Lowering to INT8."""

import zipfile

import numpy as np
import onnx
import pytest
from support import RED, json_of, paint, peak_megabytes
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


def with_a_huge_channel(save, activation):
    """The second layer's input has one, which it ignores."""
    weights = {name: value.copy() for name, value in WEIGHTS.items()}
    weights["w1"][0], weights["w2"][:, 0] = 50, 0
    nodes = [LAYERS[0], node(activation, ["a"], ["b"]), LAYERS[2]]
    return save(nodes, {"x": [1, 8, 9, 9]}, {"y": [1, 8, 7, 7]}, weights)


def operations_of(assay, engine):
    return [
        layer["operation"]
        for layer in json_of(assay("bench", engine, "--layers", "--json", "--runs", 1))["layers"]
    ]


def test_the_layer_that_hurts_stays_in_float(lower, save):
    model = with_a_huge_channel(save, "Abs")
    message = lower(model, "--max-drop", "3%")["precision"]["message"]
    assert "for accuracy: second" in message
    assert "the largest drops from one layer alone: second " in message
    assert lower(model, "--max-drop", "3%", "--all-int8", status=1)["precision"]["status"] == "fail"
    assert (
        lower(model, "--max-drop", "3%", "--all-int8", "--keep-float", "sec*")["precision"]["status"]
        == "pass"
    )


def test_a_large_channel_after_a_relu_moves_into_the_weights(assay, describe, lower, save, output):
    weights = {name: value.copy() for name, value in WEIGHTS.items()}
    weights["w1"][0], weights["w2"][:, 0] = np.abs(weights["w1"][0]) * 5, weights["w2"][:, 0] / 50
    model = save(LAYERS, {"x": [1, 8, 9, 9]}, {"y": [1, 8, 7, 7]}, weights)
    assert "2 layers in INT8" in lower(model, "--max-drop", "3%")["precision"]["message"]
    assert describe(output)["format"] == 4
    assay("verify", output)


@pytest.mark.parametrize("opset", [13, 18])
@pytest.mark.parametrize("outliers", ["channels", "tokens"])
def test_a_linear_layer_survives_outliers(assay, lower, save, output, tmp_path, outliers, opset):
    """Without care, one channel or one token would leave the others two or three of the 256 levels."""
    inputs, weights = noise(48, 40, 32) - 0.5, noise(16, 32, seed=1) - 0.5
    if outliers == "channels":
        inputs[..., 3] *= 100
        weights[:, 3] /= 100
    else:
        inputs[:, 0] *= 100
    nodes = [
        node("Reshape", ["x", "rows"], ["tokens"]),
        node("Gemm", ["tokens", "w", "b"], ["all"], transB=1, beta=2.0, name="linear"),
        node("Slice", ["all", "one", "many"], ["y"]),
    ]
    lists = {"rows": np.array([40, 32]), "one": np.array([1]), "many": np.array([40])}
    model = save(
        nodes, {"x": [1, 40, 32]}, {"y": [39, 16]}, {"w": weights, "b": noise(16), **lists}, opset=opset
    )
    checks = lower(model, "--max-drop", "3%", "--save-onnx", tmp_path / "q.onnx", x=inputs)
    assert "1 layer in INT8" in checks["precision"]["message"]
    onnx.checker.check_model(tmp_path / "q.onnx", full_check=True)
    assay("verify", output, "--samples", tmp_path / "in.npz")


def test_tensors_stay_in_eight_bits_from_the_first_layer_to_the_last(assay, lower, save, output):
    nodes = [
        node("Conv", ["x", "w1"], ["a"], pads=[1, 1, 1, 1], strides=[2, 2]),
        node("Relu", ["a"], ["b"]),
        node("Conv", ["b", "depthwise"], ["c"], pads=[1, 1, 1, 1], group=16),
        node("Add", ["c", "b"], ["sum"]),
        node("MaxPool", ["sum"], ["pooled"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Resize", ["pooled", "", "twice"], ["enlarged"]),
        node("Concat", ["sum", "enlarged"], ["joined"], axis=1),
        node("Conv", ["joined", "last"], ["y"]),
    ]
    constants = {
        "depthwise": noise(16, 1, 3, 3) - 0.5,
        "last": noise(8, 32, 1, 1) - 0.5,
        "twice": floats([1, 1, 2, 2]),
    }
    model = save(nodes, {"x": [1, 8, 12, 12]}, {"y": [1, 8, 6, 6]}, {"w1": WEIGHTS["w1"], **constants})
    assert (
        "3 layers in INT8" in lower(model, "--max-drop", "5%", x=noise(48, 8, 12, 12))["precision"]["message"]
    )
    operations = operations_of(assay, output)
    assert [one for one in operations if "uantize" in one or one in {"Copy", "Rescale"}] == ["Quantize"]


def test_an_engine_runs_without_its_float_weights(assay, program, lower, save, output, tmp_path):
    nodes = [node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(8)]
    weights = {f"w{i}": (noise(2048, 2048, seed=i) - 0.5) / 13 for i in range(8)}
    model = save(nodes, {"x0": [1, 2048]}, {"x8": [1, 2048]}, weights)
    lower(model, "--all-int8", x0=noise(8, 2048) - 0.5)
    assay("build", model, "-o", tmp_path / "float.assay", "--backend", "cpu", "--no-verify")
    ours, twin = (
        peak_megabytes(program, "bench", one, "--runs", "1") for one in (output, tmp_path / "float.assay")
    )
    assert ours < 0.6 * twin


def test_a_changed_int8_model_is_refused(assay, lower, network, output, tmp_path):
    lower(network, "--max-drop", "5%")
    with zipfile.ZipFile(output) as whole, zipfile.ZipFile(tmp_path / "changed.assay", "w") as changed:
        for name in whole.namelist():
            changed.writestr(name, whole.read(name) + b" " * (name == "lowered/model.onnx"))
    assert "is damaged" in assay("bench", tmp_path / "changed.assay", status=2).stderr
    assert "is damaged" in assay("verify", tmp_path / "changed.assay", status=2).stderr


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
    assert sum(" int8" in one for one in operations_of(assay, output)) > 40
