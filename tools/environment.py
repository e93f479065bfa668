#!/usr/bin/env python3
"""Create or update a conda-forge environment: environment.py ENVIRONMENT.yml PREFIX

Uses micromamba, mamba or conda if one is on PATH, and otherwise py-rattler, which it fetches with pip.
Beside conda's own keys, the file may list `wheels` and `debian` packages, which are unpacked for their
libraries. CONDA_SUBDIR chooses another processor's packages.
Does nothing, and leaves PREFIX/.ready untouched, while the pins and the prefix stay the same.

This runs before any environment exists, so it keeps to the standard library of Python 3.9.
"""

from __future__ import annotations

import argparse
import asyncio
import importlib.util
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from layout import TOOLS

MANAGERS = ("micromamba", "mamba", "conda")
RATTLER = "py-rattler==0.30.0"
PIP_INSTALL = ("install", "--quiet", "--no-user", "--only-binary=:all:", "--no-warn-script-location")


@dataclass
class Pins:
    channels: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    pip: list[str] = field(default_factory=list)
    wheels: list[str] = field(default_factory=list)
    debian: list[str] = field(default_factory=list)


def read_pins(path: Path) -> Pins:
    """Reads the block lists of an environment file, except the lines marked for another processor."""
    lists: dict[str, list[str]] = {}
    items: list[str] = []
    for line in path.read_text(encoding="utf-8").splitlines():
        text = line.partition("#")[0].strip()
        only_on = re.search(r"# \[(\w+)\]$", line)
        if only_on and only_on[1] != platform.machine():
            continue
        if text.endswith(":"):
            items = lists.setdefault(text.strip("- :"), [])
        elif text.startswith("- "):
            items.append(text[2:].strip())
    return Pins(**lists)


def run(*command: str | Path, folder: Path | None = None) -> None:
    # Overrides the user's pip settings, which are not meant for this environment.
    settings = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_ROOT_USER_ACTION": "ignore"}
    subprocess.run(command, check=True, cwd=folder, env={**os.environ, **settings})


def find_pip(scratch: Path) -> list[str | Path]:
    """A command that runs pip. Debian's Python may have neither pip nor ensurepip."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if importlib.util.find_spec("ensurepip"):
        run(sys.executable, "-m", "venv", scratch / "venv")
        return [scratch / "venv/bin/python", "-m", "pip"]
    try:
        run("apt-get", "download", "python3-pip-whl", folder=scratch)  # Needs no root.
        run("dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch / "debian")
        return [sys.executable, next(scratch.glob("debian/**/pip-*.whl")) / "pip"]
    except (OSError, StopIteration, subprocess.CalledProcessError):
        sys.exit(
            "Creating the environment needs one of micromamba, mamba, conda, or a python3 with pip.\n"
            "On Debian and Ubuntu: sudo apt-get install python3-pip"
        )


async def solve_and_install(pins: Pins, prefix: Path) -> None:
    import rattler

    # Its strict parser takes "name 1.2.* build", not conda's "name=1.2=build".
    specs = [re.sub(r"^([\w.-]+)=([\d.]+)=", r"\1 \2.* ", pin) for pin in pins.dependencies]
    # The other managers read that variable by themselves.
    platforms = [os.environ.get("CONDA_SUBDIR") or str(rattler.Platform.current()), "noarch"]
    present = rattler.VirtualPackage.detect()
    records = await rattler.solve(pins.channels, specs, platforms=platforms, virtual_packages=present)
    await rattler.install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


def install_with_rattler(pins: Pins, prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        packages = Path(scratch) / "packages"
        run(*find_pip(Path(scratch)), *PIP_INSTALL, "--target", packages, RATTLER)
        sys.path.insert(0, str(packages))
        asyncio.run(solve_and_install(pins, prefix))


def wanted_machine() -> str:
    subdirs = {"linux-64": "x86_64", "linux-aarch64": "aarch64"}
    return subdirs.get(os.environ.get("CONDA_SUBDIR", ""), platform.machine())


def unpack_wheels(wheels: list[str], prefix: Path) -> None:
    """Unpacks into wheels/, and links each library into lib/ under the names that the linker looks for."""
    folder = prefix / "wheels"
    shutil.rmtree(folder, ignore_errors=True)
    options = [
        "--no-deps",
        "--no-compile",
        f"--platform=manylinux_2_28_{wanted_machine()}",
        f"--target={folder}",
    ]
    run(TOOLS / "python", "-I", "-m", "pip", *PIP_INSTALL, *options, *wheels)
    for library in folder.rglob("lib*.so.*"):
        stem, _, version = library.name.partition(".so.")
        for name in (f"{stem}.so", f"{stem}.so.{version.partition('.')[0]}"):
            (prefix / "lib" / name).unlink(missing_ok=True)
            (prefix / "lib" / name).symlink_to(Path("..") / library.relative_to(prefix))


def unpack_debian(packages: list[str], prefix: Path) -> None:
    """Unpacks into debian/. apt keeps its lists in a scratch folder, so this needs no root."""
    if shutil.which("apt-get") is None:
        sys.exit(f"{prefix} takes some libraries from apt, so it needs Debian, Raspberry Pi OS or Ubuntu")
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[wanted_machine()]
    shutil.rmtree(prefix / "debian", ignore_errors=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "partial").mkdir()
        (scratch / "status").touch()
        settings = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Sandbox::User": "root",  # As root, apt would switch to a user who cannot write there.
            "Dir::State::Lists": scratch,
            "Dir::State::Status": scratch / "status",
            "Dir::Cache": scratch,
        }
        apt = ["apt-get", "-qq", *(f"--option={key}={value}" for key, value in settings.items())]
        downloads = scratch / "downloads"
        subprocess.run([*apt, "update"], check=False)  # Some apt sources may lack this architecture.
        downloads.mkdir()
        try:
            run(*apt, "download", *packages, folder=downloads)
        except subprocess.CalledProcessError:
            sys.exit(
                f"{prefix} is not ready: apt could not download its {architecture} packages. "
                "Debian's sources serve every processor; on Ubuntu for x86-64, add its ports archive to them."
            )
        for package in downloads.glob("*.deb"):
            run("dpkg-deb", "--extract", package, prefix / "debian")
            control = subprocess.check_output(["dpkg-deb", "--field", package])
            (prefix / "debian" / f"{package.stem}.control").write_bytes(control)  # For the list of licences.


def install(pins: Pins, prefix: Path) -> None:
    # With a history file, every manager takes the folder for an environment, so one command serves to
    # create it, to update it, and to finish an interrupted run.
    (prefix / "conda-meta").mkdir(parents=True, exist_ok=True)
    (prefix / "conda-meta/history").touch()
    manager = next(filter(shutil.which, MANAGERS), None)
    print(f"Installing {prefix} with {manager or 'py-rattler'}; the first time takes minutes.", flush=True)
    if manager:
        channels = ["--override-channels", *(f"--channel={channel}" for channel in pins.channels)]
        run(manager, "install", "--yes", "--quiet", "--prefix", prefix, *channels, *pins.dependencies)
    else:
        install_with_rattler(pins, prefix)
    if pins.pip:
        run(prefix / "bin/python", "-I", "-m", "pip", *PIP_INSTALL, "--no-deps", *pins.pip)
    if pins.wheels:
        unpack_wheels(pins.wheels, prefix)
    if pins.debian:
        unpack_debian(pins.debian, prefix)


def package_names(pins: list[str]) -> set[str]:
    return {pin.partition("=")[0] for pin in pins}


def main() -> None:
    parser = argparse.ArgumentParser(description="Create or update a conda-forge environment.")
    parser.add_argument("file", type=Path)
    parser.add_argument("prefix", type=Path)
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    if any(character.isspace() for character in str(prefix)):
        sys.exit(
            f"conda-forge's compilers cannot live in '{prefix}': move the checkout to a path without spaces"
        )

    pins = read_pins(arguments.file)
    wanted = {"prefix": str(prefix), **asdict(pins)}
    stamp = prefix / ".ready"
    installed = json.loads(stamp.read_text()) if stamp.exists() else None
    if installed and asdict(Pins()) | installed == wanted:
        return
    # Start afresh if the checkout has moved or a package was dropped: installing in place mends neither.
    if installed and (
        installed["prefix"] != wanted["prefix"]
        or package_names(installed["dependencies"]) - package_names(pins.dependencies)
    ):
        shutil.rmtree(prefix)
    stamp.unlink(missing_ok=True)
    try:
        install(pins, prefix)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{prefix} is not ready: {error.cmd[0]} failed, as it says above. Run make again to resume.")
    stamp.write_text(json.dumps(wanted, indent=2))


if __name__ == "__main__":
    main()
