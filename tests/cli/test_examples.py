"""The demo, the C++ example, and the comparison with ONNX Runtime."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny_models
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


def test_compare_prints_ratios_and_sizes_only_open_models(program, describe, tmp_path):
    fixed = tiny_models.segmenter(tmp_path / "fixed.onnx")
    flags = ["--size", "64x96", "--seconds", 0.05, "--threads", 2, "--engines", tmp_path]
    result = run(program.with_name("assay-compare"), DEMO / "shapes.onnx", fixed, *flags)
    assert result.returncode == 0, result.stderr
    assert describe(tmp_path / "shapes.assay")["inputs"][0]["shape"][2:] == [64, 96]
    assert describe(tmp_path / "fixed.assay")["inputs"][0]["shape"][2:] == [32, 32]

    shapes, last = (line.split() for line in result.stdout.splitlines()[-2:])
    name, threads, ours, _, theirs, _, ratio, _, difference = shapes
    assert (name, last[0], threads) == ("shapes", "fixed", "2")
    assert float(ratio.removesuffix("x")) == pytest.approx(float(theirs) / float(ours), rel=0.1, abs=0.01)
    assert float(difference) < 1e-3


def test_compare_does_not_time_wrong_answers(program, tmp_path):
    model = tiny_models.not_a_number(tmp_path / "wrong.onnx")
    result = run(program.with_name("assay-compare"), model, "--engines", tmp_path)
    assert result.returncode == 1
    assert "error: wrong:" in result.stderr
    assert "wrong" not in result.stdout
