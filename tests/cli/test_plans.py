"""TensorRT plans: saved, cached and imported, on the mock of tests/engine/mock/tensorrt.cc."""

import json
import os
import struct

import numpy as np
import onnx
import pytest
import tiny_models
from support import GREEN, RED, json_of, lines_of, paint
from tiny_models import COLORS, node, noise


class Machine:
    """Runs the program with the mock present, and a cache folder of its own."""

    def __init__(self, assay, modules, folder):
        self.assay = assay
        self.log = folder / "builds.txt"
        self.variables = {
            "ASSAY_MODULE_PATH": str(modules),
            "ASSAY_MOCK_BUILDS": str(self.log),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }

    def __call__(self, *arguments, gpu="first", status=0):
        return self.assay(
            *arguments, status=status, env=os.environ | self.variables | {"ASSAY_MOCK_GPU": gpu}
        )

    def builds(self):
        """The GPU of each plan that has been built."""
        return self.log.read_text().split()


@pytest.fixture
def machine(assay, program, tmp_path):
    modules = program.parents[1] / "tests/plan_modules"
    if not (modules / "libassay_tensorrt.so").is_file():
        pytest.fail(f"{modules} has no mock back end: run `make`", pytrace=False)
    return Machine(assay, modules, tmp_path)


@pytest.fixture
def plan_of(machine, output, tmp_path):
    def build(model, *flags):
        plan = tmp_path / "model.trt"
        machine("build", model, "-o", output, "--backend", "tensorrt", "--save-plan", plan, *flags)
        return plan

    return build


@pytest.fixture
def red(tmp_path):
    return paint(tmp_path / "red.png", RED, (32, 32))


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_text(f'task = "classify"\nlabels = {COLORS}')
    return path


def graph_in(plan):
    return onnx.load_from_string(plan.read_bytes().split(b"\n", 2)[2]).graph


def shape_of(value):
    return [dimension.dim_value or None for dimension in value.type.tensor_type.shape.dim]


def with_header(plan, **entries):
    header = {
        "description": "A tiny model",
        "stride": 32,
        "task": "detect",
        "imgsz": [32, 32],
        "names": dict(enumerate(["rouge \u00e9", 'the "green"', "blue"])),
        "args": {"half": False, "nms": False, "opset": None},
    }
    text = json.dumps(header | entries).encode()
    path = plan.with_suffix(".engine")
    path.write_bytes(struct.pack("<i", len(text)) + text + plan.read_bytes())
    return path


class TestSaving:
    @pytest.mark.parametrize(("batch", "first"), [("1,2,4", None), ("2,2,2", 2)])
    def test_only_a_batch_that_varies_is_open(self, plan_of, model, batch, first):
        (image,) = graph_in(plan_of(model, "--batch", batch)).input
        assert (image.name, shape_of(image)) == ("image", [first, 3, 16, 16])

    def test_fp16_is_spelled_out_in_casts(self, plan_of, model):
        graph = graph_in(plan_of(tiny_models.segmenter(model), "--precision", "fp16"))
        casts = [one.attribute[0].i for one in graph.node if one.op_type == "Cast"]
        assert onnx.TensorProto.FLOAT16 in casts
        assert {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]} == {
            onnx.TensorProto.FLOAT
        }

    def test_an_engine_that_is_up_to_date_still_gives_its_plan(self, plan_of, model):
        plan = plan_of(model)
        saved = plan.read_bytes()
        plan.unlink()
        assert plan_of(model).read_bytes() == saved

    def test_another_back_end_has_no_plan(self, machine, model, output, tmp_path):
        plan = tmp_path / "model.trt"
        result = machine("build", model, "-o", output, "--backend", "cpu", "--save-plan", plan, status=2)
        assert "--backend tensorrt" in result.stderr
        assert not plan.exists()
        assert not output.exists()

    def test_another_file_is_not_replaced(self, machine, model, output, red):
        before = red.read_bytes()
        result = machine("build", model, "-o", output, "--backend", "tensorrt", "--save-plan", red, status=2)
        assert "no TensorRT plan" in result.stderr
        assert red.read_bytes() == before


class TestCache:
    def test_the_plan_in_the_engine_is_used(self, machine, plan_of, model, output, tmp_path):
        plan_of(model)
        machine.variables["XDG_CACHE_HOME"] = str(tmp_path / "empty")
        machine("bench", output, "--runs", 1)
        assert machine.builds() == ["first"]
        assert not (tmp_path / "empty").exists()

    def test_another_gpu_builds_once_and_leaves_the_engine_alone(
        self, machine, plan_of, model, output, recipe, red
    ):
        plan_of(model, "--recipe", recipe)
        before = output.read_bytes()
        for gpu in ["second", "second", "first"]:
            assert json_of(machine("run", output, red, "--json", gpu=gpu))["classes"][0]["label"] == COLORS[0]
        assert machine.builds() == ["first", "second"]
        assert output.read_bytes() == before

    def test_a_damaged_cache_is_built_again(self, machine, plan_of, model, output, tmp_path):
        plan_of(model)
        machine("bench", output, "--runs", 1, gpu="second")
        for file in (tmp_path / "cache/assay").iterdir():
            file.write_bytes(file.read_bytes()[:-9])
        machine("bench", output, "--runs", 1, gpu="second")
        assert machine.builds() == ["first", "second", "second"]


class TestImport:
    @pytest.mark.parametrize("batch", ["1,2,4", "2,2,2"])
    def test_tensors_are_bound_by_name_and_split_to_fit(self, machine, plan_of, model, tmp_path, batch):
        plan = plan_of(tiny_models.arithmetic(model), "--batch", batch)
        left, right = noise(5, 4), noise(5, 4, seed=1)
        np.savez(tmp_path / "in.npz", left=left, right=right)
        result = machine("run", plan, tmp_path / "in.npz", "-o", tmp_path / "out.npz")
        assert "is unverified" in result.stderr
        with np.load(tmp_path / "out.npz") as outputs:
            np.testing.assert_allclose(outputs["difference"], left - right)
            np.testing.assert_allclose(outputs["total"], left + right)

    def test_a_batch_on_another_axis_of_an_output(self, machine, plan_of, save, tmp_path):
        plan = plan_of(
            save([node("Transpose", ["x"], ["y"])], {"x": ["n", 3]}, {"y": [3, "n"]}), "--batch", "1,2,2"
        )
        np.savez(tmp_path / "in.npz", x=noise(5, 3))
        machine("run", plan, tmp_path / "in.npz", "-o", tmp_path / "out.npz")
        with np.load(tmp_path / "out.npz") as outputs:
            np.testing.assert_array_equal(outputs["y"], noise(5, 3).T)

    def test_pictures_with_a_recipe(self, machine, plan_of, model, recipe, red, tmp_path):
        green = paint(tmp_path / "green.png", GREEN)
        lines = lines_of(machine("run", plan_of(model), red, green, "--recipe", recipe, "--json"))
        assert [line["classes"][0]["label"] for line in lines] == COLORS[:2]

    @pytest.mark.parametrize("flags", [[], ["--recipe", "yolo"]])
    def test_the_header_gives_the_task_and_labels(self, machine, plan_of, model, red, flags):
        plan = with_header(plan_of(tiny_models.detector(model)))
        (box,) = json_of(machine("run", plan, red, "--json", *flags))["boxes"]
        assert (box["label"], box["xyxy"]) == ("rouge \u00e9", [8, 8, 24, 24])

    def test_the_header_settles_an_open_size(self, machine, model, red, tmp_path):
        shape = ["batch", 3, "height", "width"]
        tiny_models.save(model, [node("Relu", ["x"], ["y"])], {"x": shape}, {"y": shape})
        plan = tmp_path / "open.trt"
        plan.write_bytes(b"ftrtfirst\n1 3 8 8  1 3 16 16  2 3 64 64\n" + model.read_bytes())
        result = machine(
            "run", with_header(plan, task="pose", imgsz=[24, 40]), red, "-o", tmp_path / "y.npz", "--json"
        )
        assert json_of(result)["outputs"][0]["shape"] == [1, 3, 24, 40]
        result = machine("run", with_header(plan, task="pose", imgsz=[24, 96]), red, status=2)
        assert "24x96" in result.stderr
        assert "[2, 3, 64, 64]" in result.stderr

    def test_bench_takes_the_plans_own_batch(self, machine, plan_of, model, recipe):
        plan = plan_of(model, "--batch", "1,2,4")
        report = json_of(machine("bench", plan, "--recipe", recipe, "--runs", 2, "--json"))
        assert (report["backend"], report["batch"], report["runs"]) == ("tensorrt", 2, 2)


class TestBadInput:
    def test_pictures_without_a_recipe(self, machine, plan_of, model, red):
        assert "give --recipe" in machine("run", plan_of(model), red, status=2).stderr

    def test_a_recipe_that_does_not_fit(self, machine, plan_of, model, red):
        result = machine("run", plan_of(model), red, "--recipe", "yolo", status=2)
        assert "model.trt" in result.stderr
        assert "logits" in result.stderr

    def test_a_recipe_for_an_assay_engine(self, assay, classifier, red):
        for command in (["run", classifier, red], ["bench", classifier]):
            assert "--recipe is for a TensorRT plan" in assay(*command, "--recipe", "yolo", status=2).stderr

    @pytest.mark.parametrize(
        ("gpu", "cause"),
        [
            ("second", ". TensorRT says: it is for another GPU"),
            ("full", "too little free memory: try a smaller batch"),
        ],
    )
    def test_a_plan_that_does_not_load(self, machine, plan_of, model, gpu, cause):
        result = machine("bench", plan_of(model), gpu=gpu, status=2)
        assert "model.trt" in result.stderr
        assert cause in result.stderr

    @pytest.mark.parametrize(
        ("damage", "cause"),
        [
            (lambda data: data[:40], "cut short"),
            (lambda data: b"\xff\xff\xff\xff" + data[4:], "cut short"),
            (lambda data: data.replace(b'"stride":', b'"stride";'), "not valid JSON"),
            (lambda data: data.replace(b'"0":', b'"7":'), "class 0 has no name"),
        ],
    )
    def test_a_damaged_header(self, machine, plan_of, model, damage, cause):
        plan = with_header(plan_of(tiny_models.detector(model)))
        plan.write_bytes(damage(plan.read_bytes()))
        assert cause in machine("bench", plan, status=2).stderr

    def test_without_the_back_end(self, assay, plan_of, model):
        plan = plan_of(model)
        # So that it holds where the real module is built, too.
        result = assay("bench", plan, status=2, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
        assert "is a TensorRT plan: the back end 'tensorrt' is not present" in result.stderr
