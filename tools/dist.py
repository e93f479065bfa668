#!/usr/bin/env python3
"""Pack the program and its libraries into one archive: dist.py BUILD_FOLDER OUT_FOLDER

The archive needs only glibc, and for a GPU back end the machine's own NVIDIA libraries. It is written only
after it has been unpacked elsewhere, and has built and run the demo with an empty environment.
"""

import argparse
import json
import os
import platform
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from binaries import copy_binary, libraries_of, output_of
from layout import ENVIRONMENT, ROOT

MOST_BYTES = 30_000_000


def copy_licenses(sources: set[Path], folder: Path) -> None:
    """Lists the packages that `sources` came from, with the texts that the package cache still has."""
    folder.mkdir()
    shutil.copy(ROOT / "LICENSE", folder)
    prefix = ENVIRONMENT.resolve()
    names = {str(source.relative_to(prefix)) for source in sources if source.is_relative_to(prefix)}
    # These are compiled into the program, so no library file leads to them.
    built_in = {
        "cli11",
        "cpp-httplib",
        "nanobind",
        "nlohmann_json",
        "tomlplusplus",
        "libhwy",
        "font-ttf-dejavu-sans-mono",
        "freetype",  # It has the texts that its library's package lacks.
    }
    lines = []
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text(encoding="utf-8"))
        if package["name"] in built_in or names.intersection(package["files"]):
            lines.append(f"{package['name']} {package['version']}: {package.get('license')}\n")
            texts = Path(package.get("extracted_package_dir") or os.devnull) / "info/licenses"
            if texts.is_dir():
                shutil.copytree(texts, folder / package["name"])
            for name in package["files"]:
                if name.startswith("share/licenses/"):
                    (folder / package["name"]).mkdir(exist_ok=True)
                    shutil.copy(prefix / name, folder / package["name"])
    if any(source.name in ("libassay_cuda.so", "libassay_tensorrt.so") for source in sources):
        lines.append("cudart_static, within the NVIDIA back ends: https://docs.nvidia.com/cuda/eula/\n")
    (folder / "packages.txt").write_text("".join(lines), encoding="utf-8")


def gather(build: Path, folder: Path) -> None:
    # Back ends in lib/ are loaded at run time, so the program's own needs do not name them all.
    ours = [build / "bin/assay", *(build / "lib").rglob("libassay*.so")]
    sources = {folder / path.relative_to(build): path for path in ours}
    for binary in ours:
        sources |= {folder / "lib" / name: path for name, path in libraries_of(binary).items()}
    for target, source in sources.items():
        copy_binary(source, target, folder / "lib")
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "python/assay_export", folder / "python/assay_export", ignore=ignored)
    copy_licenses(set(sources.values()), folder / "licenses")


def install(build: Path, prefix: Path) -> None:
    """In a folder of its own, since the prefix may have other versions of its libraries."""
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
        for binary in [program, *(folder / name / "lib").rglob("*.so*")]:
            for path in libraries_of(binary).values():
                if not path.is_relative_to(folder):
                    sys.exit(f"{binary.name} still loads {path}, from outside the archive")
        demo = ROOT / "examples/demo"
        recipe = demo / "recipe.toml"
        output_of(program, "build", demo / "shapes.onnx", "--recipe", recipe, "-o", "a.assay", folder=folder)
        output_of(program, "run", "a.assay", demo / "pictures", "-o", "results", folder=folder)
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

    version = output_of(arguments.build / "bin/assay", "--version").split()[1]
    name = f"assay-{version}-linux-{platform.machine()}"
    with tempfile.TemporaryDirectory() as scratch:
        gather(arguments.build, Path(scratch) / name)
        archive = Path(shutil.make_archive(f"{scratch}/{name}", "gztar", scratch, name))
        check(archive, name)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        result = Path(shutil.move(archive, arguments.folder / archive.name))
    print(f"{result}: {result.stat().st_size / 1e6:.1f} MB; unpack it anywhere and run {name}/bin/assay")


if __name__ == "__main__":
    main()
