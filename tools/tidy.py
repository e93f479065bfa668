"""Runs clang-tidy in parallel over GCC's compile commands, and skips files that passed before."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from layout import ENVIRONMENT, ROOT, TOOLS

# Holds an empty file for each fingerprint that passed, since checking every file takes ten minutes. All
# checkouts share it. Delete it to check everything again.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "assay/clang-tidy"

# CMake leaves these out where it does not find their SDK.
SDK_FOLDERS = [ROOT / "src/backends/cuda", ROOT / "src/backends/tensorrt", ROOT / "src/backends/hailo"]

EXTRA_FLAGS = [
    "-w",  # Compiler warnings are GCC's job.
    "-DHWY_COMPILE_ONLY_STATIC",  # One pass over a kernel's source, not one for each instruction set.
]


@dataclass
class Unit:
    """A source file, as it is compiled."""

    source: Path
    folder: Path
    flags: list[str]
    inputs: list[Path]  # The source and the project's headers that it includes.


def system_flags() -> list[str]:
    """Points clang at the headers that GCC sees, except GCC's own intrinsics."""
    command = [str(TOOLS / "g++"), "-xc++", "-E", "-Wp,-v", os.devnull]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    folders = [Path(line.strip()).resolve() for line in listing.splitlines() if line.startswith(" /")]
    flags = ["-nostdlibinc"]
    for folder in folders:
        if "c++" in folder.parts:
            flags += ["-isystem", str(folder)]
        elif not folder.is_relative_to(ENVIRONMENT.resolve() / "lib/gcc"):
            flags += ["-idirafter", str(folder)]
    return flags


def sources_of(entry: dict[str, str]) -> list[Path]:
    """The files of a unity build are checked one by one, so that each must include what it needs."""
    path = Path(entry["file"]).resolve()
    if path.parent.name != "Unity":
        return [path]
    return [
        ROOT / name for name in re.findall(r'#include "(.+)"', path.read_text()) if (ROOT / name).exists()
    ]


def read_unit(entry: dict[str, str]) -> Unit:
    # clang cannot read GCC's precompiled headers.
    words = shlex.split(re.sub(r"-Winvalid-pch -include \S+", "", entry["command"]))
    flags = [*words[1 : words.index("-o")], *EXTRA_FLAGS]
    folder = Path(entry["directory"])
    command = [words[0], *flags, "-MM", entry["file"]]
    rule = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False).stdout
    inputs = {(folder / word).resolve() for word in rule.split()[1:] if word != "\\"}
    return Unit(Path(entry["file"]).resolve(), folder, flags, sorted(inputs))


def fingerprint(unit: Unit, setup: str) -> str:
    """Hashes everything that clang-tidy's result depends on, except the checkout's path."""
    settings = [folder / ".clang-tidy" for folder in unit.source.parents if folder.is_relative_to(ROOT)]
    words = [setup, *unit.flags]
    for path in [*unit.inputs, *filter(Path.exists, settings)]:
        words += [str(path), hashlib.sha256(path.read_bytes()).hexdigest()]
    return hashlib.sha256("\0".join(words).replace(str(ROOT), "").encode()).hexdigest()[:16]


def check_unit(unit: Unit, flags: list[str], setup: str) -> bool:
    before = fingerprint(unit, setup)
    if (CACHE / before).exists():
        return True
    command = [str(TOOLS / "clang-tidy"), "--quiet", str(unit.source), "--", *unit.flags, *flags]
    result = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    if unit.inputs and before == fingerprint(unit, setup):  # Unless it was edited meanwhile.
        (CACHE / before).touch()
    return True


def check(files: list[Path], build: Path, jobs: int) -> bool:
    """Checks each source file, and each header by way of a source file that includes it."""
    if not files:
        return True
    database = build / "compile_commands.json"
    if not database.exists():
        sys.exit(f"{database} does not exist: run `make lint`, or name a build folder with --build")
    entries = {
        source: entry | {"file": str(source)}
        for entry in json.loads(database.read_text())
        for source in sources_of(entry)
    }
    # clang cannot read nvcc's flags.
    entries = {source: entry for source, entry in entries.items() if source.suffix != ".cu"}
    flags = system_flags()
    version = subprocess.check_output([TOOLS / "clang-tidy", "--version"], text=True)
    pins = [(ROOT / name).read_text() for name in ("environment.yml", "environments/headers.yml")]
    setup = " ".join([*re.findall(r"version \S+", version), *pins])
    CACHE.mkdir(parents=True, exist_ok=True)

    with ThreadPoolExecutor(jobs) as pool:
        units = list(pool.map(read_unit, [entries.pop(file) for file in files if file in entries]))
        unseen = set(files).difference(*([unit.source, *unit.inputs] for unit in units))
        for source, entry in entries.items():
            if source.is_relative_to(ROOT) and any(file.suffix == ".h" for file in unseen):
                unit = read_unit(entry)
                if unseen.intersection(unit.inputs):
                    units.append(unit)
                    unseen.difference_update(unit.inputs)
        print(f"clang-tidy: {len(units)} files", flush=True)
        results = list(pool.map(lambda unit: check_unit(unit, flags, setup), units))
    for folder in SDK_FOLDERS:
        if skipped := {file for file in unseen if file.is_relative_to(folder)}:
            unseen -= skipped
            names = " ".join(sorted(str(file.relative_to(folder)) for file in skipped))
            print(f"clang-tidy: no SDK or nvcc for {folder.relative_to(ROOT)}, so it skipped {names}")
    for file in sorted(unseen):
        print(f"{file}: error: no target compiles this file")
    return all(results) and not unseen
