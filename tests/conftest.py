"""Fixtures for the tests that drive the built program."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every test of a real model or data set is slow."""
    for item in items:
        if "shared_data" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def ctrl_c():
    """A shell's background job starts with SIGINT ignored, and its children inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def program():
    path = Path(os.environ.get("ASSAY_PROGRAM", ROOT / "build/bin/assay")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} does not exist: run `make`, or set ASSAY_PROGRAM", pytrace=False)
    return path


@pytest.fixture(scope="session")
def assay(program, tmp_path_factory):
    """Runs the program, and asserts its exit status. Other keywords go to subprocess.run."""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}

    def run(*arguments, status=0, **options):
        result = subprocess.run(
            [program, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            check=False,
            **({"env": environment, "stdin": subprocess.DEVNULL, "timeout": 600} | options),
        )
        assert result.returncode == status, f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
        return result

    return run


@pytest.fixture(scope="session")
def hailo_stand_ins(program, tmp_path_factory):
    """The environment in which the stand-ins of tests/backends/hailo play the compiler and the chip."""
    folder = tmp_path_factory.mktemp("hailo")
    command = shlex.join([sys.executable, "-s", str(ROOT / "tests/backends/hailo/stand_in_compiler.py")])
    (folder / "hailo").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "hailo").chmod(0o755)

    def environment(compiler="", chip="hailo10h", fault="", hailort=None):
        """`hailort` is a version, or "none" for a machine without it."""
        modules = folder if hailort == "none" else program.parents[1] / "tests/hailo_modules"
        return (
            os.environ
            | ({"ASSAY_STAND_IN_HAILORT": hailort} if hailort else {})
            | {
                "PATH": f"{folder}:{os.environ['PATH']}",
                "XDG_CACHE_HOME": str(folder),
                "ASSAY_MODULE_PATH": str(modules),
                "ASSAY_STAND_IN_COMPILER": compiler,
                "ASSAY_STAND_IN_CHIP": chip,
                "ASSAY_STAND_IN_FAULT": fault,
            }
        )

    return environment


@pytest.fixture(scope="session")
def shared_data():
    """Real models and pictures, which a clone does not have."""
    path = ROOT.parent / "shared/data"
    if not path.is_dir():
        if os.environ.get("CI") == "true":
            pytest.fail(f"{path} is missing", pytrace=False)
        pytest.skip(f"{path} is missing")
    return path
