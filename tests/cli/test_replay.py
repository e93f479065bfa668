"""An engine replays its examples wherever its verdict does not hold."""

import json
import zipfile

import numpy as np
import pytest
from tiny_models import detector, noise, weighted_difference


def edit_verdict(engine, **changes):
    with zipfile.ZipFile(engine) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    assert changes.keys() <= manifest["verdict"].keys()
    manifest["verdict"] |= changes
    with zipfile.ZipFile(engine, "w") as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.fixture
def engine(gate, mock, model):
    gate.accepts(weighted_difference(model), backend="mock", env=mock())
    np.savez(gate.folder / "in.npz", a=noise(1, 4), b=noise(1, 4, seed=1))
    return gate.engine


@pytest.fixture
def run(assay, engine, mock, tmp_path):
    return lambda fault, status=0: assay(
        "run", engine, "in.npz", "-o", "out.npz", cwd=tmp_path, env=mock(fault), status=status
    )


def test_a_healthy_engine_loads_quietly_elsewhere(engine, run, tmp_path):
    edit_verdict(engine, target="another processor")
    assert "warning" not in run("").stderr
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"], noise(1, 4) - 2 * noise(1, 4, seed=1))


@pytest.mark.parametrize("change", [{"target": "another processor"}, {"version": "0.0.1"}], ids=str)
def test_a_faulty_target_gives_no_answer(engine, run, tmp_path, change):
    edit_verdict(engine, **change)
    message = run("layer:weigh", status=1).stderr
    for phrase in (*change.values(), "scrambler", "'y'"):
        assert phrase in message
    assert not (tmp_path / "out.npz").exists()


def test_a_covered_target_is_not_replayed(run, tmp_path):
    run("reversed")
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"], noise(1, 4, seed=1) - 2 * noise(1, 4))


def test_replay_sees_small_scores_beside_large_boxes(assay, gate, mock, model):
    gate.accepts(detector(model, magnify=32), backend="mock", env=mock())
    edit_verdict(gate.engine, target="another processor")
    assay("bench", gate.engine, "--runs", 1, env=mock())
    assert "score" in assay("bench", gate.engine, "--runs", 1, env=mock("scores"), status=1).stderr
