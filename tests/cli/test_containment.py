"""A model or an engine reads nothing outside its own folder, whatever it names."""

import json
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from tiny_models import node


@pytest.fixture
def secret(tmp_path_factory):
    path = tmp_path_factory.mktemp("elsewhere") / "secret.txt"
    path.write_text("one\ntwo\nsix\n")
    return path


def test_a_models_own_recipe_names_no_file(assay, model, secret):
    proto = onnx.load(model)
    helper.set_model_props(proto, {"assay.recipe": f'task = "classify"\nlabels = "{secret}"'})
    onnx.save(proto, model)
    assert "'labels' names a file" in assay("verify", model, status=2).stderr


def test_nor_does_an_engines(assay, classifier, secret, tmp_path):
    with zipfile.ZipFile(classifier) as source, zipfile.ZipFile(tmp_path / "a.assay", "w") as target:
        members = {name: source.read(name) for name in source.namelist()}
        recipe = {"recipe": f'task = "classify"\nlabels = "{secret}"'}
        members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | recipe)
        for name, content in members.items():
            target.writestr(name, content)
    assert "'labels' names a file" in assay("inspect", tmp_path / "a.assay", status=2).stderr


@pytest.mark.parametrize("place", ["value", "sparse_value"])
@pytest.mark.parametrize("way", ["absolute", "upwards", "link"])
def test_no_tensor_lies_outside_the_folder(assay, save, secret, tmp_path, place, way):
    (tmp_path / "link").symlink_to(secret)
    location = {"absolute": str(secret), "upwards": f"../{secret.parent.name}/secret.txt", "link": "link"}[
        way
    ]
    values = onnx.TensorProto(name="values", data_type=1, dims=[3], data_location=1)
    values.external_data.add(key="location", value=location)
    if place == "sparse_value":
        values = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64([0, 1, 2])), [3])
    nodes = [node("Constant", [], ["c"], **{place: values}), node("Add", ["x", "c"], ["y"])]
    path = save(nodes, {"x": [3]}, {"y": [3]}, valid=False)
    assert "outside the model's folder" in assay("verify", path, status=2).stderr
