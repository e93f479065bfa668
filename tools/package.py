#!/usr/bin/env python3
"""Pack the Python package, the program and their private libraries into a wheel: package.py BUILD OUT

One module serves Python 3.12 and all later. For an older one, a module is compiled against its own headers.
"""

import argparse
import base64
import hashlib
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import nanobind
from binaries import binaries_in, glibc_minor_of, libraries_of, require_any_page_size, version_of
from environment import Pins, install
from isolate import isolate, private_names
from layout import ROOT
from licenses import copy_licenses
from toolchain import Toolchain

OLDEST_MINOR, STABLE_MINOR = 10, 12

# It does not import the package, which would cost a quarter of a second.
LAUNCHER = """#!python
import importlib.util, os, sys

if sys.prefix != sys.base_prefix:
    os.environ["VIRTUAL_ENV"] = sys.prefix  # Where `assay export` looks for PyTorch.
program = os.path.join(os.path.dirname(importlib.util.find_spec("assay").origin), "bin", "assay")
os.execv(program, ["assay", *sys.argv[1:]])
"""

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


def compile_for(minor: int, build: Path) -> Path:
    """With this machine's headers: nothing that a module uses differs between x86-64 and aarch64."""
    toolchain = Toolchain.of(build / "bin/assay")
    folder = build / f"python3.{minor}"
    if not (folder / f"include/python3.{minor}/Python.h").exists():
        install(Pins(["conda-forge"], [f"python=3.{minor}"]), folder)
    module = folder / f"_core.cpython-3{minor}-{toolchain.machine}-linux-gnu.so"
    binder = Path(nanobind.source_dir())
    sources = sorted((ROOT / "python/module").glob("*.cc"))
    (folder / "all.cc").write_text("".join(f'#include "{source}"\n' for source in sources))
    includes = [
        ROOT / "include",
        folder / f"include/python3.{minor}",
        nanobind.include_dir(),
        binder.parent / "ext/robin_map/include",
    ]
    flags = [
        "-std=c++20",
        "-O1",
        "-DNDEBUG",
        "-shared",
        "-fPIC",
        "-fno-strict-aliasing",
        *(f"-I{one}" for one in includes),
    ]
    links = [f"-L{build / 'lib'}", "-lassay", f"-Wl,--version-script={ROOT / 'python/module/exports.map'}"]
    subprocess.run(
        [toolchain.tool("g++"), *flags, folder / "all.cc", binder / "nb_combined.cpp", *links, "-o", module],
        check=True,
    )
    return module


def gather(build: Path, stage: Path, minor: int) -> None:
    for name in ("assay", "assay_export"):
        shutil.copytree(
            build / "python" / name, stage / name, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    package = stage / "assay"
    (package / "bin").mkdir()
    copies = {package / "bin/assay": build / "bin/assay"}
    for older in range(minor, STABLE_MINOR):
        module = compile_for(older, build)
        copies[package / module.name] = module
    private = private_names(libraries_of(build / "lib/libassay.so"))
    for target, source in copies.items():
        isolate(source, target, package / "lib", private, build / "python/assay/lib/.symbols")


def write_wheel(stage: Path, record: str, path: Path) -> None:
    lines = []
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as wheel:
        for file in sorted(filter(Path.is_file, stage.rglob("*"))):
            name, data = str(file.relative_to(stage)), file.read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            lines.append(f'"{name}",sha256={digest},{len(data)}\n')
            wheel.write(file, name)
        wheel.writestr(record, "".join([*lines, f"{record},,\n"]))


def main() -> None:
    parser = argparse.ArgumentParser(description="Pack a wheel.")
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--minor", type=int, default=STABLE_MINOR, help="of the oldest Python 3 that it serves"
    )
    arguments = parser.parse_args()
    if arguments.minor < OLDEST_MINOR:
        sys.exit(f"Assay needs Python 3.{OLDEST_MINOR} or later, and this is for 3.{arguments.minor}")
    build, minor = arguments.build.resolve(), min(arguments.minor, STABLE_MINOR)
    version = version_of(build)
    name, toolchain = f"assay-{version}", Toolchain.of(build / "bin/assay")
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch, "stage")
        gather(build, stage, minor)
        binaries = binaries_in(stage)
        for binary in binaries:
            require_any_page_size(binary)
        tag = f"cp3{minor}-abi3-manylinux_2_{glibc_minor_of(binaries)}_{toolchain.machine}"
        launcher = stage / f"{name}.data/scripts/assay"
        launcher.parent.mkdir(parents=True)
        launcher.write_text(LAUNCHER)
        launcher.chmod(0o755)
        about = stage / f"{name}.dist-info"
        about.mkdir()
        ours = list((build / "lib").glob("libassay*.so"))
        copy_licenses(
            {*ours, *libraries_of(build / "lib/libassay.so").values()},
            toolchain.libraries,
            about / "licenses",
        )
        readme = (ROOT / "README.md").read_text(encoding="utf-8")
        (about / "METADATA").write_text(
            METADATA.format(version=version, minor=minor) + readme, encoding="utf-8"
        )
        (about / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: assay\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        write_wheel(stage, f"{about.name}/RECORD", Path(scratch, "wheel"))
        arguments.folder.mkdir(parents=True, exist_ok=True)
        wheel = Path(shutil.move(Path(scratch, "wheel"), arguments.folder / f"{name}-{tag}.whl"))
    print(f"{wheel}: {wheel.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
