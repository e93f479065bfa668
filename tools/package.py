#!/usr/bin/env python3
"""Pack the Python package, the program and their private libraries into a wheel: package.py BUILD OUT

One stable-ABI module serves Python 3.12 and later. Each older Python gets a module of its own.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from binaries import binaries_in, glibc_minor_of, libraries_of, output_of, require_any_page_size, version_of
from environment import Pins, install
from isolate import isolate, private_names
from layout import ROOT, TOOLS
from licenses import copy_licenses
from toolchain import Toolchain

OLDEST_MINOR, STABLE_MINOR = 10, 12

METADATA = """Metadata-Version: 2.4
Name: assay
Version: {version}
Summary: Fast, verified engines for vision models and robot policies
License-Expression: Apache-2.0
Requires-Python: >=3.{minor}
Requires-Dist: numpy
Provides-Extra: ray
Requires-Dist: ray[data]; extra == "ray"
Description-Content-Type: text/markdown

"""


def build_older_module(build: Path, minor: int) -> Path:
    """Fetches the headers of Python 3.`minor`, builds CMake's target for it, and returns the module."""
    folder = build / f"python3.{minor}"
    if not (folder / f"include/python3.{minor}/Python.h").exists():
        install(Pins(["conda-forge"], [f"python=3.{minor}"]), folder)
    subprocess.run([TOOLS / "cmake", "--build", build, "--target", f"assay_module_3{minor}"], check=True)
    return next(build.glob(f"python-module/_core.cpython-3{minor}-*.so"))


def gather(build: Path, stage: Path, minor: int) -> None:
    """Installs the packages, and adds the program and the older modules, linked to the private libraries."""
    output_of(TOOLS / "cmake", "--install", build, "--component", "wheel", "--prefix", stage)
    package = stage / "assay"
    (package / "bin").mkdir()
    modules = [build_older_module(build, older) for older in range(minor, STABLE_MINOR)]
    copies = {package / "bin/assay": build / "bin/assay"} | {package / one.name: one for one in modules}
    private = private_names(libraries_of(build / "lib/libassay.so"))
    for target, source in copies.items():
        isolate(source, target, package / "lib", private, build / "python/assay/lib/.symbols")


def main() -> None:
    parser = argparse.ArgumentParser(description="Pack a wheel.")
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minor", type=int, default=STABLE_MINOR, help="support Python 3.MINOR and later")
    arguments = parser.parse_args()
    if arguments.minor < OLDEST_MINOR:
        sys.exit(f"Assay needs Python 3.{OLDEST_MINOR} or later, and this is for 3.{arguments.minor}")
    build, minor = arguments.build.resolve(), min(arguments.minor, STABLE_MINOR)
    version = version_of(build)
    name, toolchain = f"assay-{version}", Toolchain.of(build / "bin/assay")
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch, "stage")
        gather(build, stage, minor)
        binaries = binaries_in(stage / "assay")
        for binary in binaries:
            require_any_page_size(binary)
        tag = f"cp3{minor}-abi3-manylinux_2_{glibc_minor_of(binaries)}_{toolchain.machine}"
        about = stage / f"{name}.dist-info"
        about.mkdir()
        libraries = {*build.glob("lib/libassay*.so"), *libraries_of(build / "lib/libassay.so").values()}
        copy_licenses(libraries, toolchain.libraries, about / "licenses")
        readme = (ROOT / "README.md").read_text(encoding="utf-8")
        (about / "METADATA").write_text(
            METADATA.format(version=version, minor=minor) + readme, encoding="utf-8"
        )
        (about / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: assay\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        arguments.folder.mkdir(parents=True, exist_ok=True)
        output_of(sys.executable, "-s", "-m", "wheel", "pack", stage, "--dest-dir", arguments.folder)
    wheel = arguments.folder / f"{name}-{tag}.whl"
    print(f"{wheel}: {wheel.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
