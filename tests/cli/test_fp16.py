"""--fp16: what stays in FP32, and the gate's simulation of the rest."""

import shutil

import numpy as np
import pytest
from gate import assert_says
from tiny_models import floats, node, noise

ROW = {"x": [1, 8]}, {"y": [1, 8]}
SAMPLES = {"x": noise(6, 8)}
WEIGHTS = noise(8, 8, seed=1) - 0.5


def between_layers(save, nodes, **constants):
    """`nodes` take 'a' to 'b'. A layer follows them, since all after the last layer stays in FP32 anyway."""
    first = node("MatMul", ["x", "early"], ["a"], name="first")
    last = node("MatMul", ["b", "late"], ["y"], name="last")
    constants = {"early": np.eye(8), "late": WEIGHTS} | constants
    return save([first, *nodes, last], *ROW, {name: floats(value) for name, value in constants.items()})


def kept_for(checks, reason):
    assert_says(checks["precision"], "pass")
    lines = checks["precision"]["message"].splitlines()
    return "".join(line for line in lines if line.startswith(f"kept in FP32, for {reason}:"))


def test_yolo11n_passes_on_photos(describe, gate, shared_data, tmp_path):
    (tmp_path / "photos").mkdir()
    for path in sorted((shared_data / "coco/images").iterdir())[:3]:
        shutil.copy(path, tmp_path / "photos")
    model = shared_data / "models/yolo11n.onnx"
    checks = gate.passes(model, "--fp16", "--batch", "1,4,8", samples=tmp_path / "photos", check="precision")
    assert checks["results"]["status"] == checks["batch"]["status"] == "pass"
    assert kept_for(checks, "coming after the last layers")
    assert int(checks["precision"]["message"].split(" nodes in FP16")[0].split()[-1]) > 200
    assert describe(gate.engine)["precision"] == "fp16"


def test_a_written_out_layer_norm_near_300_is_kept(gate, save):
    nodes = [
        node("ReduceMean", ["a"], ["mean"], axes=[-1], name="mean"),
        node("Sub", ["a", "mean"], ["centred"], name="centre"),
        node("Mul", ["centred", "centred"], ["squares"], name="square"),
        node("ReduceMean", ["squares"], ["variance"], axes=[-1], name="variance"),
        node("Add", ["variance", "epsilon"], ["padded"], name="pad"),
        node("Sqrt", ["padded"], ["deviation"], name="root"),
        node("Div", ["centred", "deviation"], ["b"], name="divide"),
    ]
    samples = {"x": np.sign(SAMPLES["x"] - 0.5) * (280 + 40 * noise(6, 8, seed=2))}
    checks = gate.build(between_layers(save, nodes, epsilon=1e-5), "--fp16", samples=samples)
    assert "7 nodes, from 'mean' to 'divide'" in kept_for(checks, "a written-out norm")
    assert_says(checks["precision"], "pass", "simulated", "2 nodes in FP16")


@pytest.mark.parametrize(("gain", "is_kept"), [(3e4, True), (3, False)])
def test_a_layer_is_kept_if_it_overflows_on_the_samples(gate, save, gain, is_kept):
    model = between_layers(save, [node("Relu", ["a"], ["b"], name="rectify")], early=gain * noise(8, 8))
    assert ("'first'" in kept_for(gate.build(model, "--fp16", samples=SAMPLES), "overflow")) == is_kept


def test_a_constant_that_overflows_is_kept(gate, save):
    nodes = [node("Div", ["a", "large"], ["b"], name="shrink")]
    model = between_layers(save, nodes, early=1000 * np.eye(8), large=1e5, late=100 * WEIGHTS)
    assert kept_for(gate.passes(model, "--fp16", samples=SAMPLES, check="precision"), "overflow").endswith(
        ": 'shrink'"
    )


def test_an_epsilon_that_underflows_is_kept_with_its_division(gate, save):
    """The samples have zeros, where the epsilon is all that stands between the model and 0 / 0."""
    nodes = [
        node("Relu", ["a"], ["positive"], name="rectify"),
        node("Add", ["positive", "epsilon"], ["divisor"], name="guard"),
        node("Div", ["positive", "divisor"], ["share"], name="divide"),
        node("Add", ["share", "a"], ["b"], name="join"),
    ]
    model = between_layers(save, nodes, epsilon=1e-12)
    checks = gate.passes(model, "--fp16", samples={"x": SAMPLES["x"] - 0.5}, check="precision")
    assert "'guard'" in kept_for(checks, "underflow")


def test_cancellation_fails_in_simulation(gate, save):
    """Near 4000, FP16 counts in twos, so nothing is left of an input below 1."""
    nodes = [node("Add", ["a", "offset"], ["raised"]), node("Relu", ["raised"], ["same"])]
    nodes.append(node("Sub", ["same", "offset"], ["b"]))
    model = between_layers(save, nodes, offset=4000)
    naming = ["simulated FP16", "'y'"]
    checks = gate.refuses(model, "--fp16", samples=SAMPLES, check="precision", naming=naming)
    assert checks["parity"]["status"] != "fail"
    assert gate.build(model, samples=SAMPLES)["precision"]["status"] == "skipped"
    gate.passes(between_layers(save, nodes, offset=1), "--fp16", samples=SAMPLES, check="precision")


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
def test_a_cpu_keeps_the_models_types_and_answers(assay, describe, gate, save, tmp_path, backend):
    model = between_layers(save, [node("Tanh", ["a"], ["b"])])
    np.savez(tmp_path / "in.npz", **SAMPLES)
    engines, answers = {}, {}
    for precision in ("fp32", "fp16"):
        gate.accepts(model, "--precision", precision, backend=backend)
        engines[precision] = describe(gate.engine)
        assert engines[precision]["precision"] == precision
        assay("run", gate.engine, tmp_path / "in.npz", "-o", tmp_path / f"{precision}.npz")
        answers[precision] = np.load(tmp_path / f"{precision}.npz")["y"]
    for side in ("inputs", "outputs"):
        assert engines["fp16"][side] == engines["fp32"][side]
    np.testing.assert_array_equal(answers["fp16"], answers["fp32"], strict=True)
    np.testing.assert_allclose(answers["fp16"], np.tanh(SAMPLES["x"]) @ WEIGHTS, atol=1e-5)


def test_a_quantised_model_is_refused(assay, output, save):
    nodes = [
        node("QuantizeLinear", ["x", "scale", "zero"], ["levels"]),
        node("DequantizeLinear", ["levels", "scale", "zero"], ["y"]),
    ]
    model = save(nodes, *ROW, {"scale": floats(0.02), "zero": np.array(0, np.int8)})
    message = assay("build", model, "-o", output, "--fp16", status=2).stderr
    assert "quantised" in message
    assert "--fp16" in message
    assert not output.exists()
