"""Models as today's exporters write them, in the older ONNX that Hailo's parser reads."""

import numpy as np
import onnx
import pytest
from gate import assert_says, checks_of
from onnx.reference import ReferenceEvaluator
from support import json_of
from tiny_models import floats, node, noise

HAILO = ("--backend", "hailo", "--hw-arch", "hailo8l", "--samples", "in.npz", "--max-drop", "100%", "--json")
SAMPLES = noise(40, 3, 6, 6) - 0.5

# Each turns `x`, [1, 5, 6, 6], into `y`: its nodes, its constants, and the shape of `y`.
CASES = {
    "reshape": ([node("Reshape", ["x", "c"], ["y"], allowzero=1)], np.int64([1, 5, -1, 4]), [1, 5, 9, 4]),
    "mean": ([node("ReduceMean", ["x", "c"], ["y"], noop_with_empty_axes=0)], np.int64([-1]), [1, 5, 6, 1]),
    "split": (
        [node("Split", ["x"], ["a", "b"], axis=1, num_outputs=2), node("Concat", ["b", "a"], ["y"], axis=1)],
        None,
        [1, 5, 6, 6],
    ),
    "resize_scales": (
        [node("Resize", ["x", "", "c"], ["y"], axes=[3, 2], antialias=0, keep_aspect_ratio_policy="stretch")],
        floats([2, 3]),
        [1, 5, 18, 12],
    ),
    "resize_sizes": (
        [node("Resize", ["x", "", "", "c"], ["y"], axes=[2, 3], mode="linear")],
        np.int64([9, 12]),
        [1, 5, 9, 12],
    ),
    "pad": (
        [node("Constant", [], ["axes"], value_ints=[3]), node("Pad", ["x", "c", "", "axes"], ["y"])],
        np.int64([1, 2]),
        [1, 5, 6, 9],
    ),
    "pool": ([node("AveragePool", ["x"], ["y"], kernel_shape=[2, 2], dilations=[1, 1])], None, [1, 5, 5, 5]),
    "gelu": ([node("Gelu", ["x"], ["y"])], None, [1, 5, 6, 6]),
    "gelu_tanh": ([node("Gelu", ["x"], ["y"], approximate="tanh")], None, [1, 5, 6, 6]),
    "mish": ([node("Mish", ["x"], ["y"])], None, [1, 5, 6, 6]),
    "deconv": ([node("ConvTranspose", ["x", "c"], ["y"])], noise(5, 2, 2, 3), [1, 2, 7, 8]),
}


@pytest.fixture
def model_of(save, tmp_path):
    def make(nodes, constant, shape):
        np.savez(tmp_path / "in.npz", image=SAMPLES)
        constants = {"w": noise(5, 3, 1, 1) * 4 - 1} | ({} if constant is None else {"c": constant})
        nodes = [node("Conv", ["image", "w"], ["x"]), *nodes]
        return save(nodes, {"image": [1, 3, 6, 6]}, {"y": shape}, constants, opset=20)

    return make


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_the_parser_gets_opset_17_with_the_same_answers(assay, model_of, hailo_stand_ins, tmp_path, case):
    model = model_of(*CASES[case])
    assay("build", model, *HAILO, "-o", "a.assay", cwd=tmp_path, env=hailo_stand_ins())
    (path,) = tmp_path.glob("a.compiler/*.onnx")
    prepared = onnx.load(path)
    assert (prepared.ir_version, prepared.opset_import[0].version) == (8, 17)
    expected, actual = (
        ReferenceEvaluator(one).run(None, {"image": SAMPLES[:1]})[0] for one in (onnx.load(model), prepared)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize(
    "case",
    [
        ([node("Pad", ["x", "c"], ["y"], "odd", mode="wrap")], np.int64([0, 0, 0, 1] * 2), [1, 5, 6, 8]),
        (
            [node("Resize", ["x", "", "c"], ["y"], "odd", mode="linear", antialias=1)],
            floats([1, 1, 0.5, 0.5]),
            [1, 5, 3, 3],
        ),
    ],
)
def test_what_opset_17_cannot_express_is_named(assay, model_of, tmp_path, case):
    result = assay("build", model_of(*case), *HAILO, "--prepare-only", "job", cwd=tmp_path, status=1)
    assert_says(checks_of(json_of(result))["compiler"], "fail", "'odd'", "export the model with opset 17")
