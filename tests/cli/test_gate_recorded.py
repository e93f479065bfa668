"""Samples that hold the source framework's answers, or its transform."""

import numpy as np
import onnx
import pytest
from gate import assert_says
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator
from PIL import Image
from tiny_models import detector, floats, node, noise, weighted_difference

IMAGES = noise(4, 3, 16, 16) * noise(4, 3, 1, 1, seed=1)
A, B = noise(4, 4), noise(4, 4, seed=1)


def logits_of(images):
    return 4 * images.mean(axis=(2, 3))


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("kind", [np.float32, np.float64, np.float16])
def test_right_answers_pass(gate, model, kind):
    checks = gate.passes(
        model, samples={"image": IMAGES, "logits": logits_of(IMAGES).astype(kind)}, check="source_parity"
    )
    assert_says(checks["source_parity"], "pass", "'logits'")


MISTAKES = {
    "BGR": logits_of(IMAGES[:, ::-1]),
    "multiplied by 255": logits_of(IMAGES * 255),
    "divided by 255": logits_of(IMAGES / 255),
    "softmax": softmax(logits_of(IMAGES)),
    "no usual mistake": logits_of(IMAGES) + 0.01,
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_mistake_behind_other_answers_is_named(gate, model, mistake):
    samples = {"image": IMAGES, "logits": MISTAKES[mistake]}
    checks = gate.refuses(model, samples=samples, check="source_parity", naming=["'logits'", mistake])
    assert checks["parity"]["status"] == "pass"


def test_swapped_inputs(gate, model):
    weighted_difference(model)
    samples = {"a": A, "b": B}
    gate.refuses(
        model, samples=samples | {"y": B - 2 * A}, check="source_parity", naming=["'a' and 'b' are swapped"]
    )
    gate.passes(model, samples=samples | {"y": A - 2 * B}, check="source_parity")


def test_reversed_frames(gate, save):
    images, weights = noise(2, 3, 3, 8, 8), floats([1, 2, 3]).reshape(3, 1, 1, 1)
    shape = [1, 3, 3, 8, 8]
    model = save(
        [node("Mul", ["images", "weights"], ["y"])], {"images": shape}, {"y": shape}, {"weights": weights}
    )
    samples = {"images": images, "y": images[:, ::-1] * weights}
    gate.refuses(model, samples=samples, check="source_parity", naming=["'images'", "reverse order"])
    gate.passes(model, samples=samples | {"y": images * weights}, check="source_parity")


@pytest.mark.parametrize("wrong", [np.nan, 9])
def test_one_wrong_answer_among_right_ones(gate, model, wrong):
    logits = logits_of(IMAGES)
    logits[-1, 1] = wrong
    gate.refuses(
        model, samples={"image": IMAGES, "logits": logits}, check="source_parity", naming=["'logits'"]
    )


def test_arrays_are_read_by_their_strides(gate, model):
    samples = {"image": np.asfortranarray(IMAGES), "logits": np.asfortranarray(logits_of(IMAGES))}
    gate.passes(model, samples=samples, check="source_parity")


def test_fractions_are_not_cast_to_bytes(assay, gate, save, output):
    model = save([node("Cast", ["x"], ["y"], to=TensorProto.FLOAT)], {"x": [1, 4]}, {"y": [1, 4]})
    edited = onnx.load(model)
    edited.graph.input[0].type.tensor_type.elem_type = TensorProto.UINT8
    onnx.save(edited, model)
    gate.accepts(model, samples={"x": (255 * A).astype(np.uint8)})
    np.savez(gate.folder / "fractions.npz", x=A)
    message = assay("build", model, "-o", output, "--samples", gate.folder / "fractions.npz", status=2).stderr
    assert "'x'" in message
    assert "uint8" in message


def test_padding_still_counts_in_an_average(gate, save):
    nodes = [
        node("Pad", ["x", "pads"], ["padded"]),
        node("AveragePool", ["padded"], ["y"], kernel_shape=[3, 3]),
    ]
    model = save(nodes, {"x": [1, 1, 3, 3]}, {"y": [1, 1, 3, 3]}, {"pads": np.array([0, 0, 1, 1] * 2)})
    ones = np.ones((1, 1, 3, 3), np.float32)
    gate.passes(
        model,
        samples={"x": ones, "y": ones * floats(np.outer([2, 3, 2], [2, 3, 2]) / 9)},
        check="source_parity",
    )
    gate.refuses(model, samples={"x": ones, "y": ones}, check="source_parity", naming=["'y'"])


def record_transform(folder, resample=Image.BILINEAR, change=lambda images: images):
    """Stripes of one pixel, shrunk by 3. The names are in natural order, but not in alphabetical."""
    folder.mkdir()
    rows = []
    for number, color in [(2, (255, 120, 0)), (10, (30, 255, 200))]:
        stripes = np.zeros((48, 48, 3), np.uint8)
        stripes[:, ::2] = color
        picture = Image.fromarray(stripes)
        picture.save(folder / f"{number}.png")
        rows.append(floats(picture.resize((16, 16), resample)).transpose(2, 0, 1) / 255)
    np.savez(folder / "samples.npz", image=change(np.stack(rows)))
    return folder


def classifying(settings):
    return f'task = "classify"\n[input]\n{settings}'


@pytest.mark.parametrize(
    ("resample", "name"), [(Image.BILINEAR, "pillow_bilinear"), (Image.BICUBIC, "pillow_bicubic")]
)
def test_a_transform_with_another_filter(gate, model, tmp_path, resample, name):
    samples = record_transform(tmp_path / "pictures", resample)
    setting = f'filter = "{name}"'
    gate.refuses(model, recipe=classifying(""), samples=samples, check="recipe", naming=["2.png", setting])
    gate.passes(model, recipe=classifying(setting), samples=samples, check="recipe")


@pytest.mark.parametrize(
    ("change", "setting"),
    [(lambda images: images[:, ::-1], 'color = "bgr"'), (lambda images: images * 255, "divide_by = 1")],
    ids=["bgr", "levels"],
)
def test_a_transform_with_two_differences(gate, model, tmp_path, change, setting):
    samples = record_transform(tmp_path / "pictures", change=change)
    settings = [setting, 'filter = "pillow_bilinear"']
    gate.refuses(model, recipe=classifying(""), samples=samples, check="recipe", naming=settings)
    gate.passes(model, recipe=classifying("\n".join(settings)), samples=samples, check="recipe")


def test_a_reversed_history(gate, save):
    history, weights = noise(4, 5, 2), floats([1, 2, 3, 4, 5]).reshape(5, 1)
    shape = [1, 5, 2]
    nodes = [node("Mul", ["history", "weights"], ["y"])]
    model = save(nodes, {"history": shape}, {"y": shape}, {"weights": weights})
    samples = {"history": history, "y": history[:, ::-1] * weights}
    gate.refuses(
        model, samples=samples, check="source_parity", naming=["steps of 'history'", "reverse order"]
    )
    gate.passes(model, samples=samples | {"y": history * weights}, check="source_parity")


@pytest.mark.parametrize("shift", [1, -1])
def test_answers_that_are_off_by_one_row(gate, model, shift):
    samples = {"image": IMAGES, "logits": np.roll(logits_of(IMAGES), shift, axis=0)}
    gate.refuses(model, samples=samples, check="source_parity", naming=["off by one"])


@pytest.mark.parametrize(
    "spoil", [np.zeros_like, lambda scores: np.roll(scores, 1, axis=1)], ids=["zeroed", "rolled"]
)
@pytest.mark.parametrize("half", ["model", "answers"])
def test_wrong_scores_do_not_hide_beside_large_coordinates(gate, model, half, spoil):
    """Coordinates reach 360, so 2e-2 of the output's peak is more than any score."""
    edited = onnx.load(detector(model, magnify=20))
    images = noise(4, 3, 32, 32) / 4 + floats([0.7, 0.3, 0]).reshape(3, 1, 1)
    (head,) = ReferenceEvaluator(edited).run(None, {"image": images})
    if half == "model":
        images = images.astype(np.float16)
        for value in (*edited.graph.input, *edited.graph.output):
            value.type.tensor_type.elem_type = TensorProto.FLOAT16
        for tensor in edited.graph.initializer:
            if tensor.data_type == TensorProto.FLOAT:
                halves = numpy_helper.to_array(tensor).astype(np.float16)
                tensor.CopyFrom(numpy_helper.from_array(halves, tensor.name))
        onnx.save(edited, model)
    else:
        head = head.astype(np.float16)
    assert gate.build(model, samples={"image": images, "head": head})["source_parity"]["status"] == "pass"
    head[:, 4:] = spoil(head[:, 4:])
    gate.refuses(
        model, samples={"image": images, "head": head}, check="source_parity", naming=["results differ"]
    )
