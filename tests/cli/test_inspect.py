import tiny_models
from support import json_of


def test_a_model_is_described_as_it_is_declared(assay, model):
    assert json_of(assay("inspect", model, "--json", "--threads", 1)) == {
        "model": {
            "producer": "tests",
            "opset": 17,
            "parameters": 12,
            "inputs": [{"name": "image", "type": "float32", "shape": [-1, 3, 16, 16]}],
            "outputs": [{"name": "logits", "type": "float32", "shape": [-1, 3]}],
            "operators": {"Flatten": 1, "Gemm": 1, "GlobalAveragePool": 1},
            "metadata": {},
        },
        "engine": None,
    }
    assert "image float32 [?, 3, 16, 16]" in assay("inspect", model).stdout


def test_an_engine_is_described_with_its_recipe_and_verdict(assay, detector):
    report = json_of(assay("inspect", detector, "--json"))
    engine = report["engine"]
    assert report["model"]["metadata"]["imgsz"] == "[32, 32]"
    assert (engine["model"], engine["backend"], engine["passed"]) == ("model.onnx", "cpu", True)
    assert (engine["task"], engine["labels"]) == ("detect", tiny_models.COLORS)
    assert engine["stages"] == [{"backend": "cpu", "inputs": ["image"], "outputs": ["head"], "nodes": []}]
    assert engine["version"] == json_of(assay("--version", "--json"))["version"]
    assert engine["format"] >= 1

    text = assay("inspect", detector).stdout
    facts = [engine["model_hash"], engine["target"], *(check["name"] for check in engine["checks"])]
    assert all(fact and fact in text for fact in [*facts, "red, green, blue", 'head = "yolov8"'])


def test_the_recipe_that_it_prints_builds_the_same_engine(make_engine, describe, detector):
    recipe = describe(detector)["recipe"]
    assert describe(make_engine(tiny_models.detector, recipe=recipe))["recipe"] == recipe


def test_an_engine_without_a_recipe_has_no_task(assay, describe, arithmetic):
    assert describe(arithmetic)["task"] is None
    assert "takes only tensors" in assay("inspect", arithmetic).stdout
