"""Chooses the tools for a binary's processor: the native ones, or cross tools and an emulator."""

import platform
import sys
from dataclasses import dataclass
from pathlib import Path

from layout import AARCH64_LIBRARIES, CROSS, ENVIRONMENT, TOOLS

ELF_MACHINES = {62: "x86_64", 183: "aarch64"}
TRIPLE = "aarch64-conda-linux-gnu"
SYSROOT = CROSS / TRIPLE / "sysroot"


@dataclass(frozen=True)
class Toolchain:
    machine: str

    @staticmethod
    def of(binary: Path) -> "Toolchain":
        with binary.open("rb") as file:
            header = file.read(20)
        machine = ELF_MACHINES.get(int.from_bytes(header[18:], "little"))
        if not header.startswith(b"\x7fELF") or machine is None:
            sys.exit(f"{binary} is not a binary for x86-64 or aarch64")
        return Toolchain(machine)

    @property
    def is_cross(self) -> bool:
        return self.machine != platform.machine()

    @property
    def libraries(self) -> Path:
        """The environment that holds this processor's libraries."""
        return AARCH64_LIBRARIES if self.machine == "aarch64" else ENVIRONMENT

    @property
    def emulator(self) -> list[str | Path]:
        """The command prefix that runs a binary under qemu. Empty for a native binary."""
        return (
            [CROSS / "bin/qemu-execve-aarch64", "-cpu", "cortex-a76", "-L", SYSROOT] if self.is_cross else []
        )

    @property
    def ldd(self) -> list[str | Path]:
        """The command that lists the libraries of the binary that follows it."""
        if not self.is_cross:
            return ["ldd"]
        return [*self.emulator, "-E", "LD_TRACE_LOADED_OBJECTS=1", SYSROOT / "lib/ld-linux-aarch64.so.1"]

    def tool(self, name: str) -> Path:
        """Returns the path of a binutils program, such as strip."""
        return CROSS / f"bin/{TRIPLE}-{name}" if self.is_cross else TOOLS / name

    def system_file(self, path: str) -> Path:
        """Maps a glibc path, as an emulated program sees it, to the real file in the sysroot."""
        return (
            SYSROOT / path.lstrip("/")
            if self.is_cross and not Path(path).is_relative_to(SYSROOT)
            else Path(path)
        )
