"""assay.export. Opset 17 takes the tracing exporter, and 18 torch.export."""

import itertools
import subprocess
import sys

import assay
import cv2
import numpy as np
import onnx
import pytest
import torch
from networks_for_tests import Formula, Small
from PIL import Image
from torchvision import transforms

PICTURE = torch.rand(1, 3, 32, 32)
PAIR = (torch.rand(1, 6), torch.rand(1, 6))
both_exporters = pytest.mark.parametrize("opset", [17, 18])


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "model.onnx"


def statuses(verdict):
    return {check.name: check.status for check in verdict.checks}


@both_exporters
def test_a_model_in_training_mode_gets_a_dynamic_batch_and_its_own_answers(path, opset):
    model = Small().train()
    assay.export(model, PICTURE, path, opset=opset, recipe={"task": "classify"}, labels=list("abcd"))
    assert all(module.training for module in model.modules())
    info = assay.build(path, path.with_suffix(".assay"), batch=(1, 2, 5))
    assert (info.labels, statuses(info.verdict)["source_parity"]) == (list("abcd"), "pass")

    batch = torch.rand(5, 32, 32, 3, requires_grad=True).permute(0, 3, 1, 2)
    found = assay.Engine(path.with_suffix(".assay"))(input=batch)["output"]
    np.testing.assert_allclose(found, model.eval()(batch).detach(), atol=1e-5)


def test_inputs_are_bound_by_name_and_outputs_keep_their_keys(path):
    model = Formula(lambda a, b: {"difference": a - 2 * b, "nothing": None, "sum": a + b})
    assay.export(model, {"b": PAIR[1], "a": PAIR[0]}, path, opset=17)
    assay.build(path, path.with_suffix(".assay"))
    outputs = assay.Engine(path.with_suffix(".assay"))(a=PAIR[0], b=PAIR[1])
    assert list(outputs) == ["difference", "sum"]
    np.testing.assert_allclose(outputs["difference"], PAIR[0] - 2 * PAIR[1], atol=1e-6)


@both_exporters
@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (lambda a, b: a * 2, "input 'b'"),
        (lambda a, b: (a + b).view(1, 6), "frozen batch"),
        (lambda a, b: (a + b).view(1, -1), "frozen batch"),
        (lambda a, b: (a + b).squeeze(), "frozen batch"),
        (lambda a, b: torch.nn.functional.dropout(a + b), "training mode"),
    ],
)
def test_a_faulty_export_is_refused_and_the_old_file_kept(path, opset, formula, cause):
    path.write_bytes(b"")
    with pytest.raises(assay.CheckError, match=cause):
        assay.export(Formula(formula), PAIR, path, opset=opset)
    assert path.read_bytes() == b""


def test_a_batch_that_tracing_froze_is_refused(path):
    with pytest.raises(assay.CheckError, match="froze the batch"):
        assay.export(Formula(lambda a, b: (a + b).view(len(a), 2, 3)), PAIR, path, opset=17)


def test_a_frozen_batch_may_be_asked_for(path):
    assay.export(Formula(lambda a, b: (a + b).view(1, 6)), PAIR, path, opset=17, dynamic=False)
    assert assay.verify(path)


@pytest.mark.parametrize(
    "formula", [lambda a, b: b + a / a.max().item(), lambda a, b: b + (a / 255 if a.max() > 1 else a)]
)
def test_a_value_or_a_branch_that_was_traced_as_a_constant_is_found(path, formula):
    with pytest.raises(assay.CheckError, match="differs from PyTorch's answers"):
        assay.export(Formula(formula), (PICTURE, PICTURE), path, opset=17)


def test_a_condition_on_the_batch_is_refused(path):
    with pytest.raises(assay.CheckError, match="batches of up to 4"):
        assay.export(Formula(lambda a, b: a + b * (1 if a.shape[0] <= 4 else 0.5)), PAIR, path)


def test_a_transform_that_resizes_tensors_gets_a_warning(path):
    transform = transforms.Compose([transforms.ToTensor(), *CROP, pillow().transforms[-1]])
    with pytest.warns(UserWarning, match="within one pixel level"):
        assay.export(
            Small(), torch.randn(1, 3, 224, 224), path, recipe="imagenet", transform=transform, opset=17
        )


def test_a_bias_that_was_swapped_after_export_is_named(path):
    assay.export(Small(), PICTURE, path, opset=17)
    model = onnx.load(path)
    first, second = (node for node in model.graph.node if node.op_type == "Conv")
    first.input[2], second.input[2] = second.input[2], first.input[2]
    onnx.save(model, path.with_name("changed.onnx"))
    with pytest.raises(
        assay.CheckError, match=f"changed after it was exported: the bias of Conv '{first.name}', the bias"
    ):
        assay.build(path.with_name("changed.onnx"), path.with_suffix(".assay"), precision="fp16")


def test_the_record_is_small_and_holds_nothing_of_the_example(path):
    secret = torch.rand(1, 3, 512, 512)
    assay.export(Small(), secret, path, opset=17)
    assert path.stat().st_size < secret.nbytes / 2


def pillow(*steps, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    return transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(mean, std)])


CROP = (transforms.Resize(256), transforms.CenterCrop(224))


def test_the_transform_proves_the_recipe_at_every_later_build(path):
    pictures = [Image.effect_noise((300, 400), 60)]
    options = {"recipe": "imagenet", "transform": pillow(*CROP), "pictures": pictures, "opset": 17}
    assert statuses(assay.export(Small(), torch.randn(1, 3, 224, 224), path, **options))["recipe"] == "pass"
    assert statuses(assay.verify(path))["recipe"] == "pass"
    assert statuses(assay.verify(path, recipe={"task": "classify"}))["recipe"] == "fail"


def test_either_order_of_pillows_passes_is_accepted(path):
    transform = transforms.Compose(
        [transforms.Resize((64, 500), Image.Resampling.BICUBIC), transforms.ToTensor()]
    )
    for across_first in (False, True):
        recipe = {"task": "classify", "input": {"filter": "pillow_bicubic", "across_first": across_first}}
        assert assay.export(
            Small(), torch.rand(1, 3, 64, 500), path, recipe=recipe, transform=transform, opset=17
        )


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (pillow(transforms.Resize(232), CROP[1]), "It matches with resize_to = 232"),
        (pillow(transforms.Resize((224, 224))), 'It matches with fit = "stretch"'),
        (
            pillow(*CROP, mean=(0.4, 0.3, 0.2), std=(0.25, 0.5, 1)),
            r"mean = \[0.4, 0.3, 0.2\] and std = \[0.25, 0.5, 1\]",
        ),
        (
            lambda array: cv2.resize(array, (224, 224))[..., ::-1] / 255,
            'color = "bgr", and filter = "opencv_linear", and fit = "stretch", and divide_by = 255, mean = 0',
        ),
        (pillow(transforms.Resize(256)), "the transform makes"),
        (pillow(*CROP, transforms.RandomHorizontalFlip()), "the transform is random"),
    ],
)
def test_a_recipe_that_disagrees_with_the_transform_gets_the_settings_that_agree(path, transform, cause):
    with pytest.raises(assay.Error, match=cause):
        assay.export(
            Small(), torch.randn(1, 3, 224, 224), path, recipe="imagenet", transform=transform, opset=17
        )


@pytest.mark.parametrize("place", [0, 2, 4])
def test_it_shares_a_process_with_the_others_in_any_order(path, place):
    assay.export(Small(), PICTURE, path, opset=17)
    names = list(list(itertools.permutations(["torch", "onnxruntime", "onnx", "cv2"]))[5 * place + 3])
    names.insert(place, "assay")
    code = f"""import sys, {", ".join(names)}
onnx.checker.check_model(sys.argv[1])
assay.build(sys.argv[1], sys.argv[1] + ".assay")
x = torch.nn.functional.avg_pool2d(torch.rand(1, 3, 64, 64), 2)
theirs = onnxruntime.InferenceSession(sys.argv[1]).run(None, dict(input=x.numpy()))[0]
assert cv2.norm(theirs - assay.Engine(sys.argv[1] + ".assay")(input=x)["output"]) < 1e-5"""
    subprocess.run([sys.executable, "-c", code, path], check=True, timeout=300)
