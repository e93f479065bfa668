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


def external(name, location):
    tensor = onnx.TensorProto(name=name, data_type=1, dims=[3], data_location=1)
    tensor.external_data.add(key="location", value=location)
    return tensor


def test_a_subgraphs_data_is_the_models_own_from_any_folder(assay, save, secret, tmp_path):
    np.float32([1, 2, 3]).tofile(tmp_path / "data")
    np.float32([7, 8, 9]).tofile(secret.parent / "data")
    result = helper.make_tensor_value_info("sum", 1, [1, 3])
    body = helper.make_graph(
        [node("Add", ["b", "w"], ["sum"])], "body", [], [result], [external("w", "data")]
    )
    nodes = [
        node("Add", ["x", "one"], ["a"]),
        node("Add", ["a", "two"], ["b"]),
        node("If", ["flag"], ["y"], then_branch=body, else_branch=body),
    ]
    path = save(nodes, {"x": [1, 3]}, {"y": [1, 3]}, {"flag": np.array(True)}, valid=False)
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer.extend([external("one", "data"), external("two", "./data")])
    path.write_bytes(model.SerializeToString())
    np.savez(tmp_path / "in.npz", x=np.zeros((1, 3), np.float32))
    assay("build", path, "-o", tmp_path / "a.assay", cwd=secret.parent)
    assay("verify", tmp_path / "a.assay", cwd=secret.parent)
    assay("run", tmp_path / "a.assay", tmp_path / "in.npz", "-o", tmp_path / "out.npz", cwd=secret.parent)
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [[3, 6, 9]]
