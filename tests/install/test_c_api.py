"""A C99 program, compiled by the system's compiler against an installed Assay. from_c.c has the checks."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny_controllers
import tiny_models
from onnx.reference import ReferenceEvaluator

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(sys.executable).parent
POLICY = 'task = "policy"\n'
PIXELS = '[input]\nfit = "stretch"\n'

pytestmark = pytest.mark.slow


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(TOOLS / "cmake", "--install", program.parents[1], "--prefix", folder)
    return folder


def compile_c(prefix, source, output):
    compiler = shutil.which("cc", path="/usr/bin") or TOOLS / "cc"
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{prefix}/include"]
    run(
        compiler,
        *flags,
        source,
        "-o",
        output,
        f"-L{prefix}/lib/assay/lib",
        f"-Wl,-rpath,{prefix}/lib/assay/lib",
        "-lassay",
        "-lm",
    )
    return output


@pytest.fixture(scope="module")
def from_c(prefix, assay):
    program = compile_c(prefix, Path(__file__).with_name("from_c.c"), prefix / "from_c")

    def play(scenario, model, recipe=None):
        engine, flags = model.with_suffix(".assay"), []
        if recipe:
            model.with_suffix(".toml").write_text(recipe)
            flags = ["--recipe", model.with_suffix(".toml")]
        assay("build", model, "-o", engine, "--backend", "cpu", *flags)
        return run(program, scenario, engine)

    return play


def test_a_policy_carries_its_state_and_bad_input_leaves_it(from_c, tmp_path):
    model = tiny_controllers.lstm(tmp_path / "m.onnx")
    reference, expected = ReferenceEvaluator(str(model)), []
    state = {name: np.zeros((1, 1, 4), np.float32) for name in ("h_in", "c_in")}
    for time in range(10):
        observation = np.float32([[0.25 * time, 1, -0.5]])
        action, state["h_in"], state["c_in"] = reference.run(None, {"obs": observation, **state})
        expected.append(action[0])
    actions = np.loadtxt(from_c("memory", model, POLICY).splitlines())
    np.testing.assert_allclose(actions, 2 * expected, atol=1e-5)


@pytest.mark.parametrize(
    ("scenario", "make", "recipe"),
    [
        ("chunks", tiny_controllers.chunks, POLICY + "[output]\nexecute = 4"),
        ("camera", tiny_models.classifier, POLICY + PIXELS + "[output]\nlow = -3\nhigh = 3"),
        ("tensors", tiny_controllers.counter, None),
        ("boxes", tiny_models.detector, None),
        ("classes", tiny_models.classifier, 'task = "classify"\n' + PIXELS),
        ("mask", tiny_models.segmenter, 'task = "segment"\n' + PIXELS),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_the_program_s_own_checks_pass(from_c, tmp_path, scenario, make, recipe):
    assert from_c(scenario, make(tmp_path / "m.onnx"), recipe) == ""


def test_the_library_exports_every_function_of_the_header(prefix):
    declared = set(re.findall(r"\b(assay_\w+)\(", (prefix / "include/assay/c_api.h").read_text()))
    symbols = run(
        shutil.which("nm") or TOOLS / "nm",
        "--dynamic",
        "--defined-only",
        prefix / "lib/assay/lib/libassay.so",
    )
    assert "assay_policy_step" in declared
    assert set(re.findall(r" (assay_\w+)", symbols)) == declared


def test_the_example_in_the_docs_compiles(prefix, tmp_path):
    (tmp_path / "robot.c").write_text(
        re.findall(r"```c\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.DOTALL)[0]
    )
    assert compile_c(prefix, tmp_path / "robot.c", tmp_path / "robot").is_file()
