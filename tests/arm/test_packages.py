"""The archive and the wheel for aarch64, under qemu. `make arm` packs them, and then runs this."""

import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from gate import checks_of
from support import DEMO, json_of, lines_of
from test_real_models import by_name, read_expected, share_matched

ROOT = Path(__file__).resolve().parents[2]
# Emulation takes hundreds of times as long as a board would.
PICTURES = 8
SECONDS = 3 * 3600


def emulator(*options):
    sysroot = ROOT / ".env-cross/aarch64-conda-linux-gnu/sysroot"
    return [ROOT / ".env-cross/bin/qemu-execve-aarch64", "-cpu", "cortex-a76", "-L", sysroot, *options]


def newest(pattern):
    return max((ROOT / "build/dist").glob(pattern), key=lambda path: path.stat().st_mtime)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """A script that runs the unpacked archive's program, which the `assay` fixture then uses."""
    folder = tmp_path_factory.mktemp("archive")
    with tarfile.open(newest("assay-*-linux-aarch64.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    command = shlex.join(map(str, [*emulator(), *folder.glob("*/bin/assay")]))
    (folder / "assay").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "assay").chmod(0o755)
    return folder / "assay"


def test_yolo11n_passes_the_gate_and_reproduces_ultralytics(assay, shared_data, tmp_path):
    pictures = sorted((shared_data / "coco/images").iterdir())[:PICTURES]
    engine = tmp_path / "yolo.assay"
    model = shared_data / "models/yolo11n.onnx"
    report = json_of(assay("build", model, "-o", engine, "--backend", "cpu", "--json", timeout=SECONDS))
    assert report["passed"]
    assert checks_of(report)["parity"]["status"] == "pass"

    found = by_name(lines_of(assay("run", engine, *pictures, "--json", timeout=SECONDS)))
    everything = read_expected(shared_data / "coco/expected_yolo11n.jsonl")
    expected = {picture.name: everything[picture.name] for picture in pictures}
    assert share_matched(expected, found) >= 0.99
    assert share_matched(found, expected) >= 0.99, "boxes that Ultralytics does not give"


def test_released_engines_load_and_replay_their_examples(assay, shared_data):
    """They were built on x86-64."""
    engines = [*(shared_data / "released").rglob("*.assay"), *(ROOT / "tests/cli/released").glob("*.assay")]
    assert engines
    for engine in engines:
        checks = checks_of(json_of(assay("verify", engine, "--json", timeout=SECONDS)))
        assert checks["replay"]["status"] == "pass", engine


def test_the_wheel_builds_and_runs_an_engine_in_python_3_10(tmp_path):
    wheel = newest("assay-*-cp310-*_aarch64.whl")
    platforms = [f"--platform={tag}" for tag in (wheel.stem.rpartition("-")[2], "manylinux2014_aarch64")]
    options = ["--quiet", "--only-binary=:all:", "--python-version=3.10", f"--target={tmp_path / 'packages'}"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *platforms, wheel], check=True)
    script = """
import platform, sys, assay
assay.build("shapes.onnx", "a.assay", recipe="recipe.toml")
print(platform.machine(), sys.version_info[:2], assay.Engine("a.assay")("pictures/shapes1.jpg").mask.any())
"""
    result = subprocess.run(
        [*emulator(), ROOT / ".env-aarch64-python/bin/python3.10", "-c", script],
        cwd=shutil.copytree(DEMO, tmp_path / "work"),
        env={"PYTHONPATH": str(tmp_path / "packages")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.stdout == "aarch64 (3, 10) True\n", result.stderr
