"""The demo, the C++ example, and the comparison with ONNX Runtime."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from support import DEMO, RED, lines_of, paint, pixels


def run(*command):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env={}, check=False, timeout=600
    )


def test_the_demo_finds_its_shapes(assay, demo, tmp_path):
    lines = lines_of(assay("run", demo, DEMO / "pictures", "-o", tmp_path, "--json"))
    found = np.stack([pixels(line["mask"]) for line in lines])
    truth = np.stack([pixels(DEMO / "truth" / Path(line["mask"]).name) for line in lines])
    for index in range(4):
        assert ((found == index) & (truth == index)).sum() / ((found == index) | (truth == index)).sum() > 0.9
    assert pixels(tmp_path / "shapes1_overlay.jpg").shape == (192, 256, 3)


def test_the_demos_broken_model_is_refused(assay, tmp_path, output):
    assert (
        run(sys.executable, DEMO / "break_model.py", DEMO / "shapes.onnx", tmp_path / "a.onnx").returncode
        == 0
    )
    result = assay("build", tmp_path / "a.onnx", "--recipe", DEMO / "recipe.toml", "-o", output, status=1)
    assert "the model ignores 'input'" in result.stdout


def test_the_demo_is_under_a_megabyte():
    assert sum(path.stat().st_size for path in DEMO.rglob("*") if path.is_file()) < 1_000_000


def test_the_cpp_example_prints_boxes(program, detector, tmp_path):
    example = program.with_name("example-boxes")
    result = run(example, detector, paint(tmp_path / "a.png", RED))
    assert (result.returncode, result.stdout) == (0, "red 0.9 at 16,16\n")

    result = run(example, detector, tmp_path / "absent.png")
    assert result.returncode == 2
    assert "does not exist" in result.stderr
