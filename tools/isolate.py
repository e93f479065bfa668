#!/usr/bin/env python3
"""Give the Python module libraries that nothing else can see: isolate.py PACKAGE MODULE LIBRARY...

torch, onnx, onnxruntime and cv2 bring their own protobuf, ONNX and libjpeg, and load the system's libstdc++,
which may be older than ours needs. The loader shares a library by its name, and a symbol by its name, with
whoever came first. So our copies get other names for both. RTLD_DEEPBIND would be less work, but it breaks
under a preloaded allocator, and does not separate libstdc++'s unique symbols.
"""

import argparse
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from binaries import copy_binary, libraries_of, output_of, system_libraries_of
from layout import TOOLS
from toolchain import Toolchain

PREFIX = "assay_"
# A process must have one unwinder. Ours is used if none is loaded yet.
SHARED = {"libgcc_s.so.1"}


def symbols_of(library: Path) -> set[str]:
    listing = output_of(Toolchain.of(library).tool("nm"), "--dynamic", "--defined-only", library)
    rows = [line.split() for line in listing.splitlines()]
    return {name.partition("@")[0] for _, kind, name in rows if kind != "A"}  # Kind A marks a version name.


def private_name(name: str) -> str:
    return name if name in SHARED or name.startswith("libassay") else f"private-{name}"


def private_names(needed: Iterable[str]) -> set[str]:
    return {name for name in needed if private_name(name) != name}


def isolate(source: Path, target: Path, folder: Path, private: set[str], symbols: Path) -> None:
    """Copies a binary, renaming its private libraries and symbols. A running Python keeps the old file."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        copy = Path(scratch) / target.name
        copy_binary(source, copy, Path(scratch) / os.path.relpath(folder, target.parent))
        if target.name not in SHARED:
            patchelf = TOOLS / "patchelf"
            edits = ["--set-soname", target.name] if ".so" in target.name else []
            for name in output_of(patchelf, "--print-needed", copy).split():
                if name in private:
                    edits += ["--replace-needed", name, private_name(name)]
            output_of(patchelf, *edits, copy)
            output_of(patchelf, "--rename-dynamic-symbols", symbols, copy)
        copy.replace(target)


def main() -> None:
    parser = argparse.ArgumentParser(description="Copy the Python module, with private libraries.")
    parser.add_argument("package", type=Path)
    parser.add_argument("module", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+", help="libassay, and its back-end modules")
    arguments = parser.parse_args()
    folder = arguments.package / "lib"

    needed = {name: path for binary in arguments.libraries for name, path in libraries_of(binary).items()}
    others = {name: path for name, path in needed.items() if not name.startswith("libassay")}
    private = private_names(others)
    copies = {arguments.package / arguments.module.name: arguments.module}
    copies |= {folder / path.name: path for path in arguments.libraries}

    stamp, symbols = folder / ".sources", folder / ".symbols"
    sources = json.dumps({str(path): path.stat().st_mtime for path in [*others.values(), Path(__file__)]})
    if not stamp.exists() or stamp.read_text() != sources:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        public = [*system_libraries_of(arguments.libraries[0]), *(others[name] for name in SHARED)]
        names = (
            set().union(*(symbols_of(others[name]) for name in private)).difference(*map(symbols_of, public))
        )
        symbols.write_text("".join(f"{name} {PREFIX}{name}\n" for name in sorted(names)))
        copies |= {folder / private_name(name): path for name, path in others.items()}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda target: isolate(copies[target], target, folder, private, symbols), copies))
    stamp.write_text(sources)


if __name__ == "__main__":
    main()
