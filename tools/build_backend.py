"""The build backend for `pip install`. It runs `make package`, which compiles in a pinned environment."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if shutil.which("make") is None:
        sys.exit("Compiling Assay needs make. On Debian and Ubuntu: sudo apt-get install make")
    # pip sets these variables to hide all packages, even pip, which make needs to create its environment.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PIP_BUILD"))
    }
    with tempfile.TemporaryDirectory() as folder:
        command = ["make", "package", f"WHEELS={folder}", f"PYTHON_MINOR={sys.version_info.minor}"]
        subprocess.run(command, env=environment, check=True)
        (wheel,) = Path(folder).iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    sys.exit("Assay has no source archive: install it from its git URL, or run `make package`")
