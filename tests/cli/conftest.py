"""Engines that tests share. A test that changes one works on a copy."""

import itertools
import os

import pytest
import tiny_models
from support import DEMO, json_of

pytest.register_assert_rewrite("gate")

from gate import Gate  # noqa: E402


@pytest.fixture(scope="session")
def make_engine(assay, tmp_path_factory):
    def make(model, *flags, recipe=None):
        """`model` is a file, or a function that writes one. `recipe` is TOML."""
        folder = tmp_path_factory.mktemp("engine")
        if callable(model):
            model = model(folder / "model.onnx")
        if recipe:
            (folder / "recipe.toml").write_text(recipe)
            flags = (*flags, "--recipe", folder / "recipe.toml")
        assay("build", model, "-o", folder / "engine.assay", *flags)
        return folder / "engine.assay"

    return make


@pytest.fixture(scope="session")
def describe(assay):
    return lambda engine: json_of(assay("inspect", engine, "--json"))["engine"]


@pytest.fixture(scope="session")
def classifier(make_engine):
    recipe = f'task = "classify"\nlabels = {tiny_models.COLORS}'
    return make_engine(tiny_models.classifier, "--backend", "cpu", "--batch", "1,2,4", recipe=recipe)


@pytest.fixture(scope="session")
def detector(make_engine):
    return make_engine(tiny_models.detector, "--backend", "cpu")


@pytest.fixture(scope="session")
def segmenter(make_engine):
    return make_engine(tiny_models.segmenter, "--backend", "cpu", recipe='task = "segment"')


@pytest.fixture(scope="session")
def arithmetic(make_engine):
    return make_engine(tiny_models.arithmetic, "--backend", "cpu", "--batch", "1,2,4")


@pytest.fixture(scope="session")
def demo(make_engine):
    return make_engine(DEMO / "shapes.onnx", "--backend", "cpu", "--recipe", DEMO / "recipe.toml")


@pytest.fixture
def model(tmp_path):
    return tiny_models.classifier(tmp_path / "model.onnx")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.assay"


@pytest.fixture
def gate(assay, tmp_path):
    return Gate(assay, tmp_path)


@pytest.fixture
def save(tmp_path):
    """`tiny_models.save`, to a new file each time."""
    paths = (tmp_path / f"model{number}.onnx" for number in itertools.count())
    return lambda *graph, **options: tiny_models.save(next(paths), *graph, **options)


@pytest.fixture
def mock(program, tmp_path):
    """The environment in which the mock back end is present, with one of tests/engine/mock/fault.h."""
    modules = program.parents[1] / "tests/modules"
    if not (modules / "libassay_mock.so").is_file():
        pytest.fail(f"{modules} has no mock back end: run `make`", pytrace=False)
    variables = {"ASSAY_MODULE_PATH": str(modules), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    return lambda fault="": os.environ | variables | {"ASSAY_MOCK_FAULT": fault}
