"""Files that are not Assay's are kept, private ones stay private, and nothing is left behind."""

import os
import signal
import stat
import subprocess
import zipfile

import numpy as np
import pytest
import tiny_models
from support import RED, files_in, json_of, paint


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_a_rebuild_keeps_the_engine_s_mode(assay, model, output, mode):
    assay("build", model, "-o", output, "--no-verify")
    output.chmod(mode)
    assay("build", model, "-o", output, "--no-verify", "--force", umask=0o022)
    assert stat.S_IMODE(output.stat().st_mode) == mode


@pytest.mark.parametrize(("flag", "name"), [("--save-onnx", "theirs.onnx"), ("--report", "theirs.html")])
def test_a_build_replaces_only_its_own_side_files(assay, model, output, tmp_path, flag, name):
    np.savez(tmp_path / "samples.npz", image=tiny_models.noise(40, 3, 16, 16))
    build = (
        "build",
        model,
        "-o",
        output,
        "--precision",
        "int8",
        "--samples",
        tmp_path / "samples.npz",
        flag,
        tmp_path / name,
    )
    (tmp_path / name).write_bytes(model.read_bytes())
    assert "would replace" in assay(*build, status=2).stderr
    assert (tmp_path / name).read_bytes() == model.read_bytes()
    (tmp_path / name).unlink()
    assay(*build)
    assay(*build)


def test_a_run_replaces_only_its_own_results(assay, classifier, tmp_path):
    paint(tmp_path / "a.png", RED)
    np.savez(tmp_path / "a.npz", image=tiny_models.noise(1, 3, 16, 16))
    theirs = [paint(tmp_path / "out/a_overlay.jpg", RED), tmp_path / "out/a_outputs.npz"]
    np.savez(theirs[1], kept=1)
    before = [path.read_bytes() for path in theirs]
    for name in ["a.png", "a.npz"] * 2:
        assert "is not Assay's" in assay("run", classifier, name, "-o", "out", cwd=tmp_path).stderr
    assert files_in(tmp_path / "out") == [
        "a-2_outputs.npz",
        "a-2_overlay.jpg",
        "a_outputs.npz",
        "a_overlay.jpg",
    ]
    assert [path.read_bytes() for path in theirs] == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(program, segmenter, tmp_path, number):
    picture = paint(tmp_path / "a.png", RED, (1500, 1500))
    (tmp_path / "in").mkdir()
    for index in range(200):
        os.link(picture, tmp_path / f"in/{index}.png")
    out = tmp_path / "out"
    out.mkdir()
    with subprocess.Popen(
        [program, "run", segmenter, tmp_path / "in", "-o", out], stdout=subprocess.DEVNULL
    ) as run:
        while run.poll() is None and not any(path.name.startswith(".") for path in out.iterdir()):
            pass
        run.send_signal(number)
    assert run.returncode == -number
    assert 0 < len(files_in(out)) < 400
    assert not any(name.startswith(".") for name in files_in(out))


def test_an_engine_holds_no_path_of_the_machine_that_built_it(assay, tmp_path, output):
    samples = tmp_path / "a client's name"
    paint(samples / "a.png", RED)
    (samples / "a.txt").write_text("0 1 2")
    model = tiny_models.detector(tmp_path / "a.onnx")
    assert str(samples) in str(
        json_of(assay("build", model, "-o", output, "--samples", samples, "--json"))["checks"][-1]["message"]
    )
    manifest = zipfile.ZipFile(output).read("manifest.json").decode()
    assert "a.txt:1: there are 3 values" in manifest
    assert "client" not in manifest
    assert tmp_path.name not in manifest


def test_a_mistyped_word_gets_a_suggestion(assay, model, output):
    build = ("build", model, "-o", output)
    assert "did you mean '--precision'" in assay(*build, "--precison", "int8", status=2).stderr
    assert "did you mean '--output'" in assay("build", model, f"--ouput={output}", status=2).stderr
    assert "did you mean 'build'" in assay("biuld", status=2).stderr
    assert "did you mean 'image'" in assay(*build, "--allow", "sensitivity:imgae", status=2).stderr
    assert not output.exists()
