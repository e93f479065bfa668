"""Healthy models that ONNX Runtime or ONNX's shape inference gets wrong, and unusable engines."""

import numpy as np
import onnx
import pytest
import tiny_models
from gate import assert_says
from support import GREEN, json_of, paint
from tiny_models import floats, node, noise


@pytest.fixture
def answer(assay, gate, tmp_path):
    def run(x):
        np.savez(tmp_path / "in.npz", x=x)
        assay("run", gate.engine, tmp_path / "in.npz", "-o", tmp_path / "out.npz")
        return np.load(tmp_path / "out.npz")["y"]

    return run


RAMP = floats([[[[1], [2], [3], [4], [5], [6], [7]]]])
# The attributes, the opset, and PyTorch's or TensorFlow's answer for RAMP.
WINDOWS = {
    "ceil_mode": (
        "AveragePool",
        {"kernel_shape": [2, 1], "strides": [2, 1], "ceil_mode": 1, "count_include_pad": 1},
        17,
        [1.5, 3.5, 5.5, 7],
    ),
    "uneven pads": (
        "AveragePool",
        {"kernel_shape": [3, 1], "pads": [1, 0, 1, 0], "count_include_pad": 1},
        20,
        [1, 2, 3, 4, 5, 6, 13 / 3],
    ),
    "wide stride": (
        "MaxPool",
        {"kernel_shape": [1, 1], "strides": [4, 1], "auto_pad": "SAME_UPPER"},
        17,
        [1, 5],
    ),
    "dilated": (
        "MaxPool",
        {"kernel_shape": [2, 1], "dilations": [2, 1], "auto_pad": "SAME_UPPER"},
        17,
        [2, 3, 4, 5, 6, 7, 6],
    ),
}


@pytest.mark.parametrize("form", WINDOWS)
@pytest.mark.parametrize("backend", ["cpu", "auto", "onnxruntime"])
def test_an_engine_follows_the_specification_or_is_refused(assay, gate, save, answer, form, backend):
    op, attributes, opset, expected = WINDOWS[form]
    nodes = [
        node("Relu", ["x"], ["a"]),
        node(op, ["a"], ["b"], "pool", **attributes),
        node("Abs", ["b"], ["y"]),
    ]
    model = save(nodes, {"x": RAMP.shape}, {"y": [1, 1, len(expected), 1]}, opset=opset)
    try:
        gate.accepts(model, backend=backend)
    except AssertionError:
        assert backend == "onnxruntime"
        gate.refuses(model, backend=backend, check="parity", naming=["'pool'"])
    else:
        np.testing.assert_allclose(answer(RAMP).ravel(), expected, rtol=1e-6)


def test_a_convolution_whose_stride_is_wider_than_its_kernel(gate, save, answer):
    conv = node("Conv", ["x", "w"], ["y"], "conv", strides=[4, 1], auto_pad="SAME_UPPER")
    gate.accepts(save([conv], {"x": RAMP.shape}, {"y": [1, 1, 2, 1]}, {"w": floats([[[[2]]]])}))
    assert answer(RAMP).ravel().tolist() == [2, 10]


def test_a_long_mean_that_onnx_runtime_rounds_badly(gate, shared_data):
    checks = gate.accepts(shared_data / "models/reid_retail_0288.onnx")
    assert_says(checks["parity"], "pass", "ReduceMean", "specification")


def test_a_trained_detr_is_not_called_untrained(gate, shared_data):
    checks = gate.build(shared_data / "models/deimv2_atto.onnx", backend="auto")
    assert "untrained" not in checks["parity"]["message"]
    assert "ill-conditioned" not in checks["parity"]["message"]


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
def test_a_scale_gives_the_size_that_runtimes_give(gate, save, answer, describe, backend):
    nodes = [
        node("Resize", ["x", "", "scales"], ["small"], mode="linear"),
        node("Add", ["small", "bias"], ["y"]),
    ]
    constants = {"scales": floats([1, 1, 0.7, 0.7]), "bias": noise(7, 7)}
    gate.accepts(save(nodes, {"x": [1, 2, 10, 10]}, {"y": None}, constants, valid=False), backend=backend)
    assert (
        describe(gate.engine)["outputs"][0]["shape"]
        == list(answer(noise(1, 2, 10, 10)).shape)
        == [1, 2, 7, 7]
    )


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("MaxPool", {"kernel_shape": [2, 2]}),
        ("GlobalMaxPool", {}),
        ("ReduceMax", {"axes": [1]}),
        ("ReduceMin", {"axes": [2, 3]}),
    ],
)
def test_a_maximum_keeps_nan(gate, save, answer, op, attributes):
    gate.accepts(save([node(op, ["x"], ["y"], **attributes)], {"x": [1, 19, 2, 2]}, {"y": list("nchw")}))
    for place in [(0, 0, 0, 0), (0, 9, 1, 0), (0, 18, 1, 1)]:
        x = noise(1, 19, 2, 2)
        x[place] = np.nan
        assert np.isnan(answer(x)).sum() == 1


X = noise(1, 4, 3, 3)


def normalized(groups):
    rows = X.reshape(groups, -1)
    return ((rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-5)).reshape(
        X.shape
    )


@pytest.mark.parametrize(
    ("operator", "constants", "opset", "expected"),
    [
        (node("LayerNormalization", ["x", "scale"], ["y"]), {"scale": floats([1, 1, 1])}, 13, normalized(12)),
        (
            node("GroupNormalization", ["x", "scale", "bias"], ["y"], num_groups=2),
            {"scale": floats([1, 1]), "bias": floats([0, 0])},
            18,
            normalized(2),
        ),
        (node("Slice", ["x"], ["y"], axes=[3], starts=[-1000], ends=[-1]), {}, 9, X[..., :-1]),
    ],
    ids=["LayerNormalization", "GroupNormalization", "Slice"],
)
def test_operators_as_older_exporters_write_them(gate, save, answer, operator, constants, opset, expected):
    model = save([operator], {"x": X.shape}, {"y": None}, constants, valid=False, opset=opset)
    gate.accepts(model, backend="auto" if opset == 18 else "cpu")
    np.testing.assert_allclose(answer(X), expected, atol=1e-4)


def test_a_shape_may_be_external(gate, save, answer):
    model = save(
        [node("Reshape", ["x", "shape"], ["y"])], {"x": X.shape}, {"y": [1, 36]}, {"shape": np.array([1, 36])}
    )
    tiny_models.move_weights_out(model, "weights.bin")
    gate.accepts(model)
    np.testing.assert_array_equal(answer(X), X.reshape(1, 36))


def test_columns_that_a_stride_skips_are_no_frames(gate, save):
    conv = node("Conv", ["x", "w"], ["y"], strides=[4, 4])
    gate.accepts(save([conv], {"x": [1, 64, 15, 15]}, {"y": [1, 4, 3, 3]}, {"w": noise(4, 64, 4, 4)}))


def test_a_classifier_that_ends_in_squeeze_runs_pictures(assay, gate, save, tmp_path):
    nodes = [node("GlobalAveragePool", ["image"], ["pooled"]), node("Squeeze", ["pooled"], ["y"])]
    model = save(nodes, {"image": ["batch", 3, 8, 8]}, {"y": None}, valid=False)
    recipe = f'task = "classify"\nlabels = {tiny_models.COLORS}'
    gate.passes(model, recipe=recipe, check="results")
    result = json_of(assay("run", gate.engine, paint(tmp_path / "a.png", GREEN), "--json"))
    assert result["classes"][0]["label"] == "green"
    gate.refuses(model, "--batch", "1,2,4", recipe=recipe, check="batch", naming=[])


def test_an_engine_that_could_run_no_picture_is_refused(gate, save):
    """Each colour becomes a row, so one picture gives three."""
    nodes = [node("GlobalAveragePool", ["image"], ["pooled"]), node("Reshape", ["pooled", "shape"], ["y"])]
    recipe = 'task = "classify"'

    def model(*shape):
        return save(nodes, {"image": [1, 3, 8, 8]}, {"y": shape}, {"shape": np.array(shape)})

    gate.refuses(model(3, 1), recipe=recipe, check="results", naming=["cannot run 1 picture", "first axis"])
    gate.passes(model(1, 3), recipe=recipe, check="results")


def test_centres_and_sizes_do_not_pass_as_corners(gate, save):
    recipe = 'task = "detect"\nhead = "corners"\n'
    recipe += '[outputs.boxes]\nunits = "fractions"\n[outputs.scores]\nvalues = "logits"'
    nodes = [
        *tiny_models.from_mean_color("flat"),
        node("Reshape", ["flat", "shape"], ["scores"]),
        node("Identity", ["places"], ["boxes"]),
    ]

    def model(*box):
        constants = {
            "weights": noise(3, 6),
            "bias": noise(6),
            "shape": np.array([1, 2, 3]),
            "places": floats([[box, box]]),
        }
        return save(nodes, {"image": [1, 3, 8, 8]}, {"boxes": [1, 2, 4], "scores": [1, 2, 3]}, constants)

    gate.refuses(model(0.7, 0.6, 0.2, 0.2), recipe=recipe, check="recipe", naming=["centres and sizes"])
    gate.passes(model(0.6, 0.5, 0.8, 0.7), recipe=recipe, check="results")


@pytest.mark.parametrize(
    ("make", "metadata", "task"),
    [
        (
            tiny_models.classifier,
            {"stride": "1", "names": str(dict(enumerate(tiny_models.COLORS)))},
            "classify",
        ),
        (
            tiny_models.detector,
            {"description": "Ultralytics YOLO11n model trained on /sets/RT-DETR/data.yaml"},
            "detect",
        ),
    ],
)
def test_the_task_that_metadata_implies(gate, describe, tmp_path, make, metadata, task):
    model = onnx.load(make(tmp_path / "a.onnx"))
    onnx.helper.set_model_props(model, {entry.key: entry.value for entry in model.metadata_props} | metadata)
    onnx.save(model, tmp_path / "a.onnx")
    gate.passes(tmp_path / "a.onnx", check="results")
    assert describe(gate.engine)["task"] == task
