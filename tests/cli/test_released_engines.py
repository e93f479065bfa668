"""Engines that a release wrote. They are never written again, and must always load."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tiny_policies
from support import RED, json_of, lines_of, paint

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("engine", sorted(RELEASED.glob("*.assay")), ids=lambda path: path.stem)
def test_each_replays_its_examples(assay, engine):
    checks = json_of(assay("verify", engine, "--json"))["checks"]
    assert {check["name"]: check["status"] for check in checks}["replay"] == "pass"


@pytest.mark.parametrize("name", ["digits", "faces", "faces_int8", "people", "walker"])
def test_engines_of_real_models_replay_and_keep_their_recipe(assay, shared_data, name):
    engine = shared_data / f"released/35ebeca/{name}.assay"
    checks = json_of(assay("verify", engine, "--json"))["checks"]
    assert {check["name"]: check["status"] for check in checks}["replay"] == "pass"
    with zipfile.ZipFile(engine) as archive:
        stored = json.loads(archive.read("manifest.json"))
    described = json_of(assay("inspect", engine, "--json"))["engine"]
    for key in ["recipe", "inputs", "outputs", "batch", "stages", "precision"]:
        assert described[key] == stored[key]
    assert json_of(assay("bench", engine, "--runs", 1, "--json"))["runs"] == 1


def test_a_detector_of_format_1_keeps_its_recipe(assay, tmp_path):
    line = json_of(
        assay("run", RELEASED / "format1_detector.assay", paint(tmp_path / "a.png", RED), "--json")
    )
    assert line["boxes"] == [
        {"index": 0, "label": "red", "score": pytest.approx(0.9), "xyxy": [16, 16, 48, 48]}
    ]


def test_a_policy_of_format_1_keeps_its_recipe(assay, tmp_path):
    steps = lines_of(assay("run", RELEASED / "format1_policy.assay", tiny_policies.film(tmp_path), "--json"))
    expected = tiny_policies.expected_actions(rest=0.5, mean=1, std=2)
    np.testing.assert_allclose([step["action"] for step in steps], expected, atol=1e-4)


def test_a_newer_format_is_refused(assay, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.assay", "w") as engine:
        engine.writestr("manifest.json", json.dumps({"format": 99, "version": "9.0.0"}))
    assert "format 99, from Assay 9.0.0" in assay("inspect", tmp_path / "a.assay", status=2).stderr
