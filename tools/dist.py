#!/usr/bin/env python3
"""Pack the program and its libraries into one archive: dist.py BUILD_FOLDER OUT_FOLDER

The archive needs only glibc, and for a GPU back end the machine's own NVIDIA libraries. It is written only
after it has been unpacked elsewhere, and has built and run the demo with an empty environment: under an
emulator, if it is for another processor.
"""

import argparse
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from binaries import (
    binaries_in,
    copy_binary,
    glibc_minor_of,
    libraries_of,
    output_of_program,
    require_any_page_size,
    version_of,
)
from layout import ROOT
from licenses import copy_licenses
from toolchain import Toolchain

MOST_BYTES = 30_000_000
JETPACK_GLIBC_MINOR = 35


def copy_module_kit(folder: Path, version: str) -> None:
    """Copies what bin/assay-build-module needs to compile a vendor's back end on the user's machine."""
    kit, share = ROOT / "cmake/module_kit", folder / "share/assay"
    files = [ROOT / "cmake/modules.cmake", ROOT / "cmake/cuda.cmake", *ROOT.glob("include/**/*.h")]
    for layer in ("base", "graph", "passes", "plan", "backends"):
        files += (ROOT / "src" / layer).glob("*.h")
    for module in ("cuda", "tensorrt", "hailo"):
        files += filter(Path.is_file, (ROOT / "src/backends" / module).rglob("*"))
    for file in files:
        (share / file.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, share / file.relative_to(ROOT))
    shutil.copy(kit / "CMakeLists.txt", share)
    (share / "VERSION").write_text(f"{version}\n")
    shutil.copy(kit / "assay-build-module", folder / "bin")


def gather(build: Path, folder: Path) -> None:
    # Back ends in lib/ are loaded at run time, so the program's dependencies do not list them.
    ours = [build / "bin/assay", *(build / "lib").rglob("libassay*.so")]
    sources = {folder / path.relative_to(build): path for path in ours}
    for binary in ours:
        sources |= {folder / "lib" / name: path for name, path in libraries_of(binary).items()}
    for target, source in sources.items():
        copy_binary(source, target, folder / "lib")
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "python/assay_export", folder / "python/assay_export", ignore=ignored)
    copy_module_kit(folder, version_of(build))
    copy_licenses(set(sources.values()), Toolchain.of(ours[0]).libraries, folder / "licenses")


def install(build: Path, prefix: Path) -> None:
    """Installs into lib/assay, since the prefix may hold other versions of the same libraries."""
    shutil.rmtree(prefix / "lib/assay", ignore_errors=True)
    gather(build, prefix / "lib/assay")
    (prefix / "bin").mkdir(exist_ok=True)
    (prefix / "bin/assay").unlink(missing_ok=True)
    (prefix / "bin/assay").symlink_to("../lib/assay/bin/assay")


def check(archive: Path, name: str) -> None:
    if archive.stat().st_size > MOST_BYTES:
        sys.exit(f"the archive takes {archive.stat().st_size:,} bytes; the limit is {MOST_BYTES:,}")
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive) as packed:
        folder = Path(scratch).resolve()
        packed.extractall(folder, filter="data")
        program = folder / name / "bin/assay"
        for binary in binaries_in(folder):
            require_any_page_size(binary)
            for path in libraries_of(binary).values():
                if not path.is_relative_to(folder):
                    sys.exit(f"{binary.name} still loads {path}, from outside the archive")
        demo = ROOT / "examples/demo"
        recipe = demo / "recipe.toml"
        output_of_program(
            program, "build", demo / "shapes.onnx", "--recipe", recipe, "-o", "a.assay", folder=folder
        )
        output_of_program(program, "run", "a.assay", demo / "pictures", "-o", "results", folder=folder)
        if not any(folder.glob("results/*_overlay.jpg")):
            sys.exit("the unpacked program wrote no overlay")


def main() -> None:
    parser = argparse.ArgumentParser(description="Pack the program and its libraries into one archive.")
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--install", action="store_true", help="into that prefix, and pack no archive")
    arguments = parser.parse_args()
    if arguments.install:
        install(arguments.build, arguments.folder)
        return

    name = f"assay-{version_of(arguments.build)}-linux-{Toolchain.of(arguments.build / 'bin/assay').machine}"
    with tempfile.TemporaryDirectory() as scratch:
        gather(arguments.build, Path(scratch) / name)
        archive = Path(shutil.make_archive(f"{scratch}/{name}", "gztar", scratch, name))
        check(archive, name)
        minor = glibc_minor_of(binaries_in(Path(scratch) / name))
        glibc = f"glibc 2.{minor}"
        if minor > JETPACK_GLIBC_MINOR:
            print(f"warning: it needs {glibc}, which JetPack 6 lacks: pack it on Debian 12", file=sys.stderr)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        result = Path(shutil.move(archive, arguments.folder / archive.name))
    size = f"{result.stat().st_size / 1e6:.1f} MB"
    print(f"{result}: {size}, for {glibc} or later; unpack it anywhere and run {name}/bin/assay")


if __name__ == "__main__":
    main()
