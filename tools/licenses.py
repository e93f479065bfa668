"""Collects the licences of everything that is packed with Assay."""

import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from email import message_from_string
from pathlib import Path

from layout import ENVIRONMENT, HEADERS, ROOT

# These are compiled into the program or the Python module, so no library file leads to them.
BUILT_IN = {
    "cli11",
    "cpp-httplib",
    "font-ttf-dejavu-sans-mono",
    "freetype",  # This package has the licence texts that libfreetype's lacks.
    "libhwy",
    "nanobind",
    "nlohmann_json",
    "onnx",
    "tomlplusplus",
    "xxhash",
}


@dataclass
class Package:
    name: str
    version: str
    terms: str
    files: set[Path]
    texts: dict[Path, Path]  # By their paths within the package's folder of licences.


def conda_packages(prefix: Path) -> Iterator[Package]:
    """Yields the installed conda packages, with the licence texts that the package cache still has."""
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text(encoding="utf-8"))
        cached = Path(package.get("extracted_package_dir") or os.devnull) / "info/licenses"
        texts = {path.relative_to(cached): path for path in cached.rglob("*") if path.is_file()}
        texts |= {
            Path(Path(name).name): prefix / name
            for name in package["files"]
            if name.startswith("share/licenses/")
        }
        files = {prefix / name for name in package["files"]}
        yield Package(package["name"], package["version"], package.get("license"), files, texts)


def wheel_packages(prefix: Path) -> Iterator[Package]:
    for about in sorted(prefix.glob("wheels/*.dist-info")):
        metadata = message_from_string((about / "METADATA").read_text(encoding="utf-8"))
        folder = about.parent / metadata["Name"]
        texts = [*about.glob("licenses/*"), *folder.glob("LICENSE"), *folder.glob("ThirdPartyNotices.txt")]
        terms = metadata["License-Expression"] or metadata["License"]
        files = set(folder.rglob("lib*.so*"))
        yield Package(
            metadata["Name"], metadata["Version"], terms, files, {Path(one.name): one for one in texts}
        )


def debian_packages(prefix: Path) -> Iterator[Package]:
    for record in sorted(prefix.glob("debian/*.control")):
        control = message_from_string(record.read_text(encoding="utf-8"))
        name = control["Package"]
        files = set(prefix.glob(f"debian/usr/lib/*/{control['Source'] or name}".split()[0] + ".so.*"))
        text = prefix / f"debian/usr/share/doc/{name}/copyright"
        if not name.endswith("-dev"):
            texts = {Path("copyright"): text} | {Path(one.name): one for one in common_licenses(text)}
            yield Package(name, control["Version"], f"see {name}/copyright", files, texts)


def common_licenses(copyright_file: Path) -> list[Path]:
    """Returns the system's licence texts that a Debian copyright file refers to."""
    cited = copyright_file.read_text(encoding="utf-8")
    return [path for path in Path("/usr/share/common-licenses").glob("*") if str(path) in cited]


def copy_licenses(sources: set[Path], libraries: Path, folder: Path) -> None:
    """Lists the packages of `sources`, with their texts. `libraries` is the target's environment."""
    folder.mkdir()
    shutil.copy(ROOT / "LICENSE", folder)
    packed: dict[str, Package] = {}
    for prefix in (HEADERS.resolve(), libraries.resolve(), ENVIRONMENT.resolve()):
        for package in [*conda_packages(prefix), *wheel_packages(prefix), *debian_packages(prefix)]:
            if package.name in BUILT_IN or package.files & sources:
                packed.setdefault(package.name, package)
    known = set().union(*(package.files for package in packed.values()))
    if unknown := sorted(
        str(path) for path in sources - known if not path.name.startswith(("assay", "libassay"))
    ):
        raise SystemExit(
            f"no package of the environment holds {', '.join(unknown)}, so its licence is unknown"
        )

    lines = []
    for name, package in sorted(packed.items()):
        lines.append(f"{name} {package.version}: {package.terms}\n")
        for relative, text in package.texts.items():
            (folder / name / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(text, folder / name / relative)
    (folder / "packages.txt").write_text("".join(lines), encoding="utf-8")
