"""Finding and copying the libraries that a binary loads."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from layout import TOOLS

GLIBC = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util))\.so\.\d+")
# These may take gigabytes, have terms of their own, and must suit the machine's driver.
VENDORS = re.compile(
    r"lib(hailort|cuda|cudart|cudnn|cublas|cublasLt|nv(infer|onnxparser|rtc|JitLink|idia))([-_.].*)"
)


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    result = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def libraries_of(binary: Path) -> dict[str, Path]:
    """What the loader would load, other than glibc and the vendors', by the name that it is asked for."""
    listed = re.findall(r"(\S+) => (not found|\S+)", output_of("ldd", binary))
    found = {name: path for name, path in listed if not VENDORS.fullmatch(name)}
    if missing := [name for name, path in found.items() if path == "not found"]:
        sys.exit(f"{binary} needs {', '.join(missing)}, which the loader cannot find")
    return {
        name: Path(path).resolve() for name, path in found.items() if not GLIBC.fullmatch(Path(name).name)
    }


def copy_binary(source: Path, target: Path, libraries: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    output_of(TOOLS / "strip", "--strip-unneeded", target)
    # RPATH, unlike RUNPATH, goes before a user's LD_LIBRARY_PATH.
    rpath = f"$ORIGIN/{os.path.relpath(libraries, target.parent)}"
    output_of(TOOLS / "patchelf", "--force-rpath", "--set-rpath", rpath, target)


def system_libraries_of(binary: Path) -> list[Path]:
    """The parts of glibc."""
    return [
        Path(path)
        for path in re.findall(r"(/\S+) \(0x", output_of("ldd", binary))
        if GLIBC.fullmatch(Path(path).name)
    ]
