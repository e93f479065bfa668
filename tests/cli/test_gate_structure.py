"""Training operators and bad weights, each beside its healthy twin."""

import numpy as np
import pytest
from tiny_models import floats, node, noise

ROW = {"x": [1, 4]}, {"y": [1, 4]}
PICTURE = {"x": [1, 2, 4, 4]}, {"y": [1, 2, 4, 4]}


def batch_norm(save, variance=1, training=False):
    outputs = ["y", "new_mean", "new_variance"] if training else ["y"]
    constants = {"gain": [1, 1], "shift": [0, 0], "mean": [0, 0], "variance": [variance] * 2}
    norm = node("BatchNormalization", ["x", *constants], outputs, name="norm", training_mode=int(training))
    return save([norm], *PICTURE, {name: floats(value) for name, value in constants.items()})


def test_dropout_in_training_mode(gate, save):
    def model(training):
        nodes = [node("Dropout", ["x", "ratio", "training"], ["y"], name="drop")]
        return save(nodes, *ROW, {"ratio": floats(0.5), "training": np.array(training)})

    gate.refuses(model(True), backend="auto", check="structure", naming=["'drop'", "model.eval()"])
    gate.passes(model(False), check="structure")


def test_batch_norm_in_training_mode(gate, save):
    gate.refuses(
        batch_norm(save, training=True), backend="auto", check="structure", naming=["'norm'", "training mode"]
    )
    gate.passes(batch_norm(save), check="structure")


def test_random_numbers(gate, save):
    nodes = [node("RandomNormalLike", ["x"], ["jitter"], name="dice"), node("Add", ["x", "jitter"], ["y"])]
    gate.refuses(save(nodes, *ROW), backend="auto", check="structure", naming=["'dice'", "random"])


def test_collapsed_statistics_warn_and_impossible_ones_fail(gate, save):
    gate.warns(batch_norm(save, variance=1e-6), check="structure", naming=["'norm'", "collapsed"])
    gate.refuses(batch_norm(save, variance=-1), check="structure", naming=["'norm'", "variance"])


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
def test_a_weight_that_is_not_finite(gate, save, value, word):
    weights = noise(4, 4)
    weights[2, 1] = value
    model = save([node("MatMul", ["x", "fc.weight"], ["y"])], *ROW, {"fc.weight": weights})
    gate.refuses(model, check="structure", naming=["'fc.weight'", word])


def test_a_mask_of_minus_infinity_is_healthy(gate, save):
    nodes = [node("Add", ["x", "mask"], ["masked"]), node("Softmax", ["masked"], ["y"])]
    gate.passes(save(nodes, *ROW, {"mask": floats([0, 0, 0, -np.inf])}), check="structure")


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
@pytest.mark.parametrize(("channels", "biases"), [(2, 3), (2, 1), (3, 2)])
def test_a_misshapen_weight(gate, save, backend, channels, biases):
    def model(channels, biases):
        constants = {"weights": noise(2, channels, 1, 1), "bias": noise(biases)}
        return save([node("Conv", ["x", *constants], ["y"], name="stem")], *PICTURE, constants, valid=False)

    gate.refuses(model(channels, biases), backend=backend, check="structure", naming=["'stem'"])
    gate.passes(model(2, 2), backend=backend, check="structure")


@pytest.mark.parametrize("sign", [1, -1], ids=["upwards", "downwards"])
def test_exploding_activations_warn_at_their_first_layer(gate, save, sign):
    def model(gain):
        nodes = [
            node("MatMul", [source, "weights"], [target], name=f"to_{target}")
            for source, target in ["xa", "ab", "by"]
        ]
        return save(nodes, *ROW, {"weights": gain * (1 + noise(4, 4))})

    samples = {"x": sign * noise(4, 4)}
    gate.warns(model(300), samples=samples, check="structure", naming=["explode", "'to_b'"])
    gate.passes(model(0.2), samples=samples, check="structure")


def test_an_infinite_output_names_its_node(gate, save):
    nodes = [node("Exp", ["x"], ["grown"], name="grow"), node("Relu", ["grown"], ["y"], name="rectify")]
    model = save(nodes, *ROW)
    gate.refuses(
        model, samples={"x": 100 + noise(4, 4)}, check="parity", naming=["infinity", "'y'", "'grow'"]
    )
    gate.passes(model, samples={"x": noise(4, 4)}, check="parity")
