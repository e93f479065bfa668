"""assay.evaluate, beside `assay eval`."""

import json
import pickle

import assay as module
import pytest
import tiny_models
from support import BLUE, GREEN, RED, json_of, paint


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two engines with their labels in another order, and `data`, in which one blue picture is red."""
    folder = tmp_path_factory.mktemp("evaluate")
    model = tiny_models.classifier(folder / "model.onnx")
    for name, labels in (("a", tiny_models.COLORS), ("b", ["red", "blue", "green"])):
        module.build(
            model, folder / f"{name}.assay", backend="cpu", recipe={"task": "classify"}, labels=labels
        )
    for name, color in [("red/1", RED), ("green/1", GREEN), ("blue/1", BLUE), ("blue/2", RED)]:
        paint(folder / f"data/{name}.png", color)
    return folder


def test_it_returns_what_eval_prints(assay, folder):
    words = ["eval", folder / "a.assay", folder / "data", "--compare", "--min", "top1=0.8"]
    found = module.evaluate(
        module.Engine(folder / "a.assay"), folder / "data", compare=True, min={"top1": 0.8}
    )
    printed = json_of(assay(*words, "--json", status=1))
    assert {key: found.to_dict()[key] for key in printed} == printed
    assert f"{found}\n" == assay(*words, status=1).stdout
    assert found.metrics == found["metrics"] == {"top1": 0.75, "top5": 1}
    assert (found.passed, found.classes[2].name, found.classes[2].recall) == (False, "blue", 0.5)
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_comparison_a_report_and_progress(folder, tmp_path):
    calls = []
    found = module.evaluate(
        folder / "a.assay",
        folder / "data",
        against=folder / "b.assay",
        report=tmp_path / "r.html",
        progress=lambda *call: calls.append(call),
    )
    assert found.against.metrics["top1"] == 0.25
    assert [one.name for one in found.against.changed_classes] == ["green", "blue"]
    assert "classes that differ most" in str(found)
    assert "b.assay" in (tmp_path / "r.html").read_text()
    assert calls == [(done, 4) for done in range(5)] * 2
    assert module.Evaluation.from_dict(json.loads(json.dumps(found.to_dict()))) == found


def test_an_exception_from_progress_stops_it(folder):
    with pytest.raises(ZeroDivisionError):
        module.evaluate(folder / "a.assay", folder / "data", progress=lambda done, _: 1 / (2 - done))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"min": {"map": 0.5}}, module.InvalidError, "only top1 and top5"),
        ({"min": 0.5}, TypeError, "must map metrics"),
        ({"confidence": 2}, module.InvalidError, "from 0 to 1"),
        ({"against": 3}, TypeError, "assay.Engine"),
    ],
)
def test_a_bad_option_is_named(folder, options, error, words):
    with pytest.raises(error, match=words):
        module.evaluate(folder / "a.assay", folder / "data", **options)
