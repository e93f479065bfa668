"""Small files that ask for a great deal are refused before it is spent."""

import io
import resource
import struct
import subprocess
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image
from support import peak_megabytes
from tiny_models import node


@pytest.fixture
def refusal(assay):
    """With 1 GB of memory and 5 s of processor time."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    return lambda *arguments: assay(*arguments, "--threads", 1, preexec_fn=limit, status=2).stderr


def test_a_tensor_that_is_too_large(refusal, save):
    shape = [1, 3, 100_000, 100_000]
    assert "the limit is 4294967296" in refusal(
        "verify", save([node("Relu", ["x"], ["y"])], {"x": shape}, {"y": shape})
    )


@pytest.mark.parametrize(("count", "size"), [(1, 2**30), (400, 2**22)])
def test_constants_that_are_computed_to_be_huge(refusal, save, count, size):
    nodes = [node("ConstantOfShape", ["size"], [f"c{i}"]) for i in range(count)]
    nodes.append(node("Sum", ["x", *(f"c{i}" for i in range(count))], ["y"]))
    assert "computes constants" in refusal(
        "verify", save(nodes, {"x": [1]}, {"y": [size]}, {"size": np.int64([size])})
    )


def with_functions(save, functions, **attributes):
    path = save([node("f0", ["x"], ["y"], domain="d", **attributes)], {"x": [1]}, {"y": [1]}, valid=False)
    model = onnx.load(path)
    model.opset_import.append(helper.make_opsetid("d", 1))
    for i, body in enumerate(functions):
        model.functions.append(
            helper.make_function("d", f"f{i}", ["a"], ["c"], body, model.opset_import, list(attributes))
        )
    onnx.save(model, path)
    return path


def calling_twice(index):
    return [node(f"f{index}", ["a"], ["b"], domain="d"), node(f"f{index}", ["b"], ["c"], domain="d")]


@pytest.mark.parametrize(("step", "phrase"), [(1, "over 200000 nodes"), (0, "call themselves")])
def test_functions_that_expand_without_end(refusal, save, step, phrase):
    functions = [*(calling_twice(i + step) for i in range(39)), [node("Relu", ["a"], ["c"])]]
    assert phrase in refusal("inspect", with_functions(save, functions))


def test_functions_that_copy_a_constant_over_and_over(refusal, save):
    constant = node("Constant", [], ["c"], value=numpy_helper.from_array(np.ones(2**16, np.float32)))
    functions = [*(calling_twice(i + 1) for i in range(14)), [constant]]
    assert "would expand to" in refusal("inspect", with_functions(save, functions))


def test_a_function_that_repeats_its_callers_subgraph(refusal, save):
    body = helper.make_graph([node("Relu", ["x"], [f"r{i}"]) for i in range(3000)], "body", [], [])
    branch = node("If", ["a"], ["c"])
    branch.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH, ref_attr_name="body")
    assert "over 200000 nodes" in refusal("inspect", with_functions(save, [[branch] * 3000], body=body))


@pytest.mark.parametrize(("part", "phrase"), [(b"\x0a\0", "200000 nodes"), (b"\x6a\0", "other parts")])
def test_a_graph_of_millions_of_empty_parts(refusal, model, part, phrase):
    more_graph = b"\x3a\x80\x80\x80\x10" + part * 2**24
    model.write_bytes(model.read_bytes() + more_graph)
    assert phrase in refusal("inspect", model)


@pytest.mark.parametrize("location", ["data", "d{}/../data", "link{}"])
def test_weights_that_all_name_the_same_bytes(refusal, save, tmp_path, location):
    path = save([node("Relu", ["x"], ["y"])], {"x": [1]}, {"y": [1]})
    (tmp_path / "data").write_bytes(bytes(2**22))
    model = onnx.load(path)
    for i in range(2000):
        (tmp_path / f"link{i}").symlink_to("data")
        weight = model.graph.initializer.add(name=f"w{i}", data_type=1, dims=[2**20], data_location=1)
        weight.external_data.add(key="location", value=location.format(i))
    path.write_bytes(model.SerializeToString())
    assert "over and over" in refusal("inspect", path)


@pytest.mark.parametrize(
    ("item", "phrase"), [('"{}":[{{}},{{}},{{}}],', "over 2000000 values"), ('"{}":1,', "damaged")]
)
@pytest.mark.slow
def test_a_manifest_of_millions_of_values(refusal, tmp_path, item, phrase):
    with zipfile.ZipFile(tmp_path / "a.assay", "w") as engine:
        engine.writestr("manifest.json", "{" + "".join(map(item.format, range(10**6))) + '"format":1}')
    assert phrase in refusal("inspect", tmp_path / "a.assay")


def test_an_archive_that_unpacks_to_gigabytes(refusal, arithmetic, tmp_path):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.npy", bytes(123_456))
    (tmp_path / "a.npz").write_bytes(
        file.getvalue().replace(struct.pack("<I", 123_456), struct.pack("<I", 2**31))
    )
    assert "would unpack to" in refusal("run", arithmetic, tmp_path / "a.npz")


DEEP_KEY = "a." * 10**5 + "a = 1"
DEEP_RECIPES = [
    DEEP_KEY,
    "[" + '"a,".' * 10**5 + "a]",
    "a = " + "[" * 10**5,
    ("a." * 60 + "a = {") * 250 + "}" * 250,
    'b = {c = """\n""", ' + DEEP_KEY + "}",
    "b = {c = '''it's'''', " + DEEP_KEY + "}",
]


@pytest.mark.parametrize("text", DEEP_RECIPES, ids=range(6))
def test_a_recipe_that_is_deeply_nested(refusal, model, tmp_path, text):
    (tmp_path / "recipe.toml").write_text(text)
    assert "nest" in refusal("verify", model, "--recipe", tmp_path / "recipe.toml")


def test_json_that_is_deeply_nested(refusal, detector, tmp_path):
    deep = '{"format": 1, "images": ' + "[" * 10**6 + "]" * 10**6 + "}"
    with zipfile.ZipFile(tmp_path / "a.assay", "w") as engine:
        engine.writestr("manifest.json", deep)
    assert "nested more than 64" in refusal("inspect", tmp_path / "a.assay")
    (tmp_path / "labels.json").write_text(deep)
    assert "nested more than 64" in refusal("eval", detector, tmp_path / "labels.json")


def test_a_file_without_an_end(refusal, classifier):
    assert "is a device" in refusal("run", classifier, "/dev/zero")


@pytest.mark.slow
def test_a_jpeg_that_is_drawn_over_and_over(refusal, classifier, tmp_path):
    file = io.BytesIO()
    Image.new("L", (14000, 14000)).save(file, "JPEG", progressive=True)
    whole = file.getvalue()[:-2]
    (tmp_path / "a.jpg").write_bytes(whole + whole[whole.rindex(b"\xff\xda") :] * 200 + b"\xff\xd9")
    assert "over 100 scans" in refusal("run", classifier, tmp_path / "a.jpg")


def test_a_large_tiff_that_has_no_pixels(program, classifier, tmp_path):
    tags = {256: 14000, 257: 14000, 258: 8, 259: 5, 262: 1, 273: 8, 278: 14000, 279: 8}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    (tmp_path / "a.tif").write_bytes(b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4))
    command = [program, "run", classifier, tmp_path / "a.tif"]
    result = subprocess.run(command, stderr=subprocess.PIPE, check=False)
    assert b"TIFF file is" in result.stderr
    # Its memory is reserved but never touched, which only the peak shows.
    assert peak_megabytes(*command, status=result.returncode) < 1024
