"""Assay outside its checkout: as a wheel, and by find_package."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
import tiny_models
from support import DEMO, RED, paint

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(sys.executable).parent

pytestmark = pytest.mark.slow


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_wheel_does_the_main_job_in_a_virtual_environment(program, tmp_path):
    run(sys.executable, ROOT / "tools/package.py", program.parents[1], tmp_path)
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python, assay = tmp_path / "venv/bin/python", tmp_path / "venv/bin/assay"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-index",
        "--no-deps",
        *tmp_path.glob("*.whl"),
    )
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    for part in Path(numpy.__file__).parents[1].glob("numpy*"):
        (packages / part.name).symlink_to(part)

    options = {"cwd": shutil.copytree(DEMO, tmp_path / "work"), "env": {}}
    run(assay, "build", "shapes.onnx", "--recipe", "recipe.toml", "-o", "a.assay", **options)
    run(assay, "run", "a.assay", "pictures", "-o", "out", **options)
    assert (tmp_path / "work/out/shapes1_overlay.jpg").is_file()
    script = "import assay; print(assay.Engine('a.assay')('pictures/shapes1.jpg').mask.any())"
    assert run(python, "-c", script, **options) == "True\n"
    for binary in (packages / "assay/bin/assay", *packages.glob("assay/_core*.so")):
        assert str(ROOT) not in run("ldd", binary, env={})


def test_an_outside_project_finds_the_installed_package(program, tmp_path):
    run(TOOLS / "cmake", "--install", program.parents[1], "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    # The system's compiler, where it is new enough, shows that a user needs nothing of ours.
    system = shutil.which("g++", path="/usr/bin")
    compiler = system if system and int(run(system, "-dumpversion").split(".")[0]) >= 11 else TOOLS / "g++"
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={compiler}"]
    run(TOOLS / "cmake", "-S", Path(__file__).with_name("outside"), "-B", tmp_path / "build", *settings)
    run(TOOLS / "cmake", "--build", tmp_path / "build")
    run(
        prefix / "bin/assay",
        "build",
        tiny_models.detector(tmp_path / "a.onnx"),
        "-o",
        tmp_path / "a.assay",
        env={},
    )
    assert "red" in run(
        tmp_path / "build/boxes", tmp_path / "a.assay", paint(tmp_path / "a.png", RED), env={}
    )


def test_make_demo_draws_its_picture_and_refuses_its_broken_model():
    printed = run("make", "demo", cwd=ROOT)
    assert "the model ignores 'input'" in printed
    assert (ROOT / "build/demo/shapes1_overlay.jpg").is_file()
    assert not (ROOT / "build/demo/broken.assay").exists()
