"""The JSON of every command, for every task and precision, against a recording of it.

Wording, timings and paths are left out. After a change that is meant to alter the JSON, write the recording
again with ASSAY_RECORD=1, and read its diff: scripts rely on every key.
"""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tiny_models
import tiny_npu_models
import tiny_policies
from support import BLUE, DEMO, GREEN, RED, files_in, lines_of, paint
from tiny_models import noise

RECORDED = Path(__file__).with_name("recorded")
PRECISIONS = {"fp32": [], "fp16": ["--fp16"], "int8": ["--precision", "int8", "--all-int8"]}
# Only their presence is recorded.
UNSTABLE = re.compile(
    r"message|backend_reason|settings|version|target|(build|lowered)_hash|caches|limits?|result_limit|is_narrow"
    r"|worst_samples|class_settings|best_confidence|description|mistake|places|right|wrong|.*_ms|.*_mb"
)


def stable(value):
    if isinstance(value, dict):
        if "confusion" in value:  # A pixel or two may change class on another processor.
            value = value | {"confusion": list(value["confusion"][0])}
        return {key: "..." if UNSTABLE.fullmatch(key) else stable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [stable(item) for item in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value


def assert_same(found, recorded, tolerance, place):
    if isinstance(recorded, dict):
        assert list(found) == list(recorded), place
        for key, item in recorded.items():
            assert_same(found[key], item, tolerance, f"{place}.{key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), place
        for index, item in enumerate(recorded):
            assert_same(found[index], item, tolerance, f"{place}[{index}]")
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=tolerance, abs=tolerance), place
    else:
        assert found == recorded, place


def paint_samples(folder):
    for number, color in enumerate((noise(48, 3, seed=3) * 255).astype(int).tolist()):
        paint(folder / f"samples/{number}.png", tuple(color), (32, 32))


def classify(folder):
    tiny_models.classifier(folder / "model.onnx")
    (folder / "recipe.toml").write_text(f'task = "classify"\nlabels = {tiny_models.COLORS}')
    paint_samples(folder)
    for name, color in [
        ("red/1", RED),
        ("green/1", GREEN),
        ("blue/1", (0, 90, 200)),
        ("blue/2", (200, 90, 0)),
    ]:
        paint(folder / f"data/{name}.png", color)
    return ["--recipe", "recipe.toml", "--batch", "1,2,4", "--samples", "samples"], ["data/blue"], True


def detect(folder):
    tiny_models.detector(folder / "model.onnx")
    paint_samples(folder)
    for name, color, label in [
        ("a", RED, "0 0.5 0.5 0.5 0.5"),
        ("b", GREEN, "1 0.2 0.2 0.3 0.3"),
        ("c", BLUE, ""),
    ]:
        paint(folder / f"data/{name}.png", color)
        (folder / f"data/{name}.txt").write_text(label)
    return ["--samples", "samples"], ["data"], True


def segment(folder):
    shutil.copy(DEMO / "shapes.onnx", folder / "model.onnx")
    shutil.copytree(DEMO / "pictures", folder / "data/pictures")
    shutil.copytree(DEMO / "truth", folder / "data/truth")
    return ["--recipe", DEMO / "recipe.toml", "--samples", "data/pictures"], ["data/pictures"], True


def tensor(folder):
    tiny_models.classifier(folder / "model.onnx")
    (folder / "recipe.toml").write_text('task = "tensor"\n[input]\nfit = "letterbox"')
    paint_samples(folder)
    return (
        ["--recipe", "recipe.toml", "--samples", "samples"],
        [paint(folder / "a.png", RED, (64, 32)).name],
        False,
    )


def no_recipe(folder):
    tiny_models.classifier(folder / "model.onnx")
    np.savez(folder / "samples.npz", image=noise(48, 3, 16, 16) * noise(48, 3, 1, 1, seed=1))
    return ["--samples", "samples.npz"], ["samples.npz"], False


def policy(folder):
    tiny_policies.policy(folder / "model.onnx")
    (folder / "recipe.toml").write_text(tiny_policies.recipe(rest=0.5, mean=1, std=2, high=2))
    tiny_policies.film(folder / "data")
    np.savetxt(folder / "data/actions.csv", tiny_policies.EXECUTED, delimiter=",")
    return ["--recipe", "recipe.toml", "--samples", "data"], ["data", "--actions", "data/actions.csv"], True


def npu_policy(folder):
    tiny_npu_models.policy(folder / "model.onnx")
    (folder / "recipe.toml").write_text(tiny_npu_models.recipe())
    np.savez(folder / "samples.npz", **tiny_npu_models.samples())
    flags = ["--recipe", "recipe.toml", "--samples", "samples.npz", "--hw-arch", "hailo10h"]
    return flags, [tiny_policies.film(folder / "data").name], False


def run_every_command(assay, folder, scenario, flags, **options):
    """`scenario` writes its files, and returns its flags, what to run, and whether `data` has labels."""
    own_flags, inputs, has_labels = scenario(folder)
    flags = [*own_flags, *flags]
    commands = {
        "build": ["build", "model.onnx", "-o", "a.assay", *flags],
        "build again": ["build", "model.onnx", "-o", "a.assay", *flags],
        "verify": ["verify", "a.assay"],
        "inspect": ["inspect", "a.assay"],
        "run": ["run", "a.assay", *inputs, "-o", "out/a.csv" if "policy" in scenario.__name__ else "out"],
        "bench": ["bench", "a.assay", "--runs", 1],
    } | ({"eval": ["eval", "a.assay", "data", "--compare"]} if has_labels else {})
    found = {
        name: lines_of(assay(*words, "--json", "--threads", 1, cwd=folder, **options))
        for name, words in commands.items()
    }
    found["files"] = files_in(folder / "out")
    found["tensors"] = [
        {name: array[:2].tolist() for name, array in np.load(path).items()}
        for path in folder.glob("out/*.npz")
    ]
    with zipfile.ZipFile(folder / "a.assay") as engine:
        found["manifest"] = json.loads(engine.read("manifest.json"))
    return stable(found)


def compare(found, name, tolerance):
    path = RECORDED / f"{name}.json"
    if os.environ.get("ASSAY_RECORD"):
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in found.items()]
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert_same(found, json.loads(path.read_text()), tolerance, name)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("scenario", [classify, detect, segment, tensor, no_recipe, policy])
def test_on_the_cpu(assay, tmp_path, scenario, precision):
    found = run_every_command(assay, tmp_path, scenario, ["--backend", "cpu", *PRECISIONS[precision]])
    # Without VNNI, INT8 weights are one bit narrower.
    compare(found, f"{scenario.__name__}_{precision}", 0.1 if precision == "int8" else 1e-3)


def test_on_an_npu(assay, tmp_path, hailo_stand_ins):
    found = run_every_command(assay, tmp_path, npu_policy, ["--backend", "hailo"], env=hailo_stand_ins())
    compare(found, "npu_policy", 0.1)
