"""Fixtures for the tests that drive the built program."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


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
def shared_data():
    """Real models and pictures, which a clone does not have."""
    path = ROOT.parent / "shared/data"
    if not path.is_dir():
        if os.environ.get("CI") == "true":
            pytest.fail(f"{path} is missing", pytrace=False)
        pytest.skip(f"{path} is missing")
    return path
