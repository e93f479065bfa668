"""Finding and copying the libraries that a binary loads, for either processor."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from layout import TOOLS
from toolchain import Toolchain

GLIBC = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util))\.so\.\d+")
# Never packed: these may take gigabytes, have their own licences, and must match the machine's driver.
VENDORS = re.compile(
    r"lib(hailort|cuda|cudart|cudnn|cublas|cublasLt|nv(infer|onnxparser|rtc|JitLink|idia))([-_.].*)"
)
# A Raspberry Pi 5 has pages of 16 KiB, and some kernels for aarch64 have 64 KiB.
LARGEST_PAGE = {"x86_64": 4096, "aarch64": 65536}


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    result = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def libraries_of(binary: Path) -> dict[str, Path]:
    """Returns the path of each library that `binary` loads, by soname, except glibc's and the vendors'."""
    listed = re.findall(r"(\S+) => (not found|\S+)", output_of(*Toolchain.of(binary).ldd, binary))
    found = {name: path for name, path in listed if not VENDORS.fullmatch(name)}
    if missing := [name for name, path in found.items() if path == "not found"]:
        sys.exit(f"{binary} needs {', '.join(missing)}, which the loader cannot find")
    return {
        name: Path(path).resolve() for name, path in found.items() if not GLIBC.fullmatch(Path(name).name)
    }


def copy_binary(source: Path, target: Path, libraries: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    output_of(Toolchain.of(source).tool("strip"), "--strip-unneeded", target)
    # RPATH, unlike RUNPATH, is searched before a user's LD_LIBRARY_PATH.
    rpath = f"$ORIGIN/{os.path.relpath(libraries, target.parent)}"
    output_of(TOOLS / "patchelf", "--force-rpath", "--set-rpath", rpath, target)


def output_of_program(program: Path, *arguments: str | Path, folder: Path | None = None) -> str:
    """Runs a program that we built, under the emulator if it is for another processor."""
    return output_of(*Toolchain.of(program).emulator, program, *arguments, folder=folder)


def version_of(build: Path) -> str:
    return output_of_program(build / "bin/assay", "--version").split()[1]


def binaries_in(folder: Path) -> list[Path]:
    return [
        path
        for path in folder.rglob("*")
        if path.is_file() and (".so" in path.suffixes or path.name == "assay")
    ]


def require_any_page_size(binary: Path) -> None:
    """The loader refuses a file whose segments cannot be mapped at the machine's page size."""
    toolchain = Toolchain.of(binary)
    page = LARGEST_PAGE[toolchain.machine]
    for line in output_of(toolchain.tool("readelf"), "--segments", "--wide", binary).splitlines():
        words = line.split()
        if words[:1] == ["LOAD"] and (
            int(words[-1], 16) < page or (int(words[1], 16) - int(words[2], 16)) % page
        ):
            sys.exit(f"{binary.name} would not load where pages have {page} bytes: {' '.join(words)}")


def glibc_minor_of(binaries: list[Path]) -> int:
    """Returns N for the oldest glibc 2.N that can load all the binaries."""
    listings = [output_of(Toolchain.of(one).tool("readelf"), "--version-info", one) for one in binaries]
    return max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", "".join(listings))))


def system_libraries_of(binary: Path) -> list[Path]:
    """Returns the glibc libraries that `binary` loads."""
    return [
        Toolchain.of(binary).system_file(path)
        for path in re.findall(r"(/\S+) \(0x", output_of(*Toolchain.of(binary).ldd, binary))
        if GLIBC.fullmatch(Path(path).name)
    ]
