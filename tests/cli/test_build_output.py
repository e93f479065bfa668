"""What a build shows: little while it works, and at the end the speed and a command that works."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tiny_models
import tiny_policies
from support import RED, paint


def classifier(folder):
    paint(folder / "photos/a.png", RED)
    (folder / "recipe.toml").write_text('task = "classify"')
    return tiny_models.classifier(folder / "model.onnx"), "--recipe", "recipe.toml"


def without_a_recipe(folder):
    np.savez(folder / "inputs.npz", image=tiny_models.noise(1, 3, 16, 16))
    return (tiny_models.classifier(folder / "model.onnx"),)


def in_int8(folder):
    np.savez(folder / "inputs.npz", image=tiny_models.noise(48, 3, 16, 16) * tiny_models.noise(48, 3, 1, 1))
    return tiny_models.classifier(folder / "model.onnx"), "--precision", "int8", "--samples", "inputs.npz"


def policy(folder):
    (folder / "recipe.toml").write_text(tiny_policies.recipe())
    return tiny_policies.policy(folder / "model.onnx"), "--recipe", "recipe.toml"


@pytest.mark.parametrize("scenario", [classifier, without_a_recipe, in_int8, policy])
def test_a_log_is_short_and_ends_with_a_command_that_runs(assay, program, tmp_path, scenario):
    result = assay("build", *scenario(tmp_path), "-o", "it's $mine.assay", cwd=tmp_path)
    assert 1 <= len(result.stderr.splitlines()) <= 6
    *_, speed, advice = result.stdout.splitlines()
    assert re.fullmatch(r"speed: [\d.e-]+ ms for a batch of 1, with \d+ threads?", speed)
    assert advice.startswith("next: assay ")
    environment = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    subprocess.run(advice.removeprefix("next: "), shell=True, check=True, cwd=tmp_path, env=environment)


def test_skipped_checks_share_a_line_unless_asked(assay, tmp_path):
    flags = [*without_a_recipe(tmp_path), "-o", tmp_path / "a.assay", "--force"]
    (folded,) = (line for line in assay("build", *flags).stdout.splitlines() if "  skipped " in line)
    assert "source_parity, results" in folded
    verbose = assay("build", *flags, "--verbose")
    assert verbose.stdout.count("  skipped ") == folded.count(",") + 1
    assert "checking parity" in verbose.stderr


def test_a_terminal_gets_one_line_of_progress_which_is_cleared(program, tmp_path):
    ours, theirs = pty.openpty()
    command = [program, "build", *without_a_recipe(tmp_path), "-o", tmp_path / "a.assay"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "checking parity" in shown
    assert "\n" not in shown
    assert shown.endswith("\r\x1b[K")


def test_advice_says_how_to_change_a_preset(assay, tmp_path):
    model = tiny_models.classifier(tmp_path / "model.onnx")
    refusal = assay("build", model, "--recipe", "yolo", "-o", "a.assay", cwd=tmp_path, status=2).stderr
    assert "the preset 'yolo' cannot be changed: docs/recipes.md has it as a file" in refusal


@pytest.mark.parametrize(
    ("preset", "make"), [("imagenet", tiny_models.classifier), ("unet", tiny_models.segmenter)]
)
def test_the_manual_s_file_for_a_preset_is_that_preset(assay, tmp_path, preset, make):
    page = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
    (tmp_path / "recipe.toml").write_text(re.findall(rf"```toml\n# {preset}\n(.*?)```", page, re.DOTALL)[0])
    recipes = []
    for given in (preset, "recipe.toml"):
        flags = ["--recipe", given, "-o", "a.assay", "--force", "--no-verify"]
        assay("build", make(tmp_path / "model.onnx"), *flags, cwd=tmp_path)
        recipes.append(
            json.loads(assay("inspect", tmp_path / "a.assay", "--json").stdout)["engine"]["recipe"]
        )
    assert recipes[0] == recipes[1]
