#!/usr/bin/env python3
"""Run clang-format, clang-tidy, ruff and mypy: lint.py [--format] [--build FOLDER] [PATH ...]

Takes files and folders; without any, the whole project. `make lint` installs the tools.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import tidy
from layout import ROOT, TOOLS


def project_files(paths: list[Path]) -> list[Path]:
    """The files under `paths` that git does not ignore."""
    for path in paths:
        if not path.exists():
            sys.exit(f"{path} does not exist")
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *map(str, paths)]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def run(tool: str, options: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    print(f"{tool} {' '.join(options)}: {len(files)} files", flush=True)
    names = [os.path.relpath(file, ROOT) for file in files]
    return subprocess.run([str(TOOLS / tool), *options, *names], cwd=ROOT, check=False).returncode == 0


def typed_groups(python: list[Path]) -> list[list[Path]]:
    """Groups the files for mypy, without tests. Each example is a group, since several have a train.py."""
    groups: dict[Path, list[Path]] = {}
    for file in python:
        if ROOT / "tests" not in file.parents:
            groups.setdefault(file.parent if ROOT / "examples" in file.parents else ROOT, []).append(file)
    return list(groups.values())


def main() -> int:
    parser = argparse.ArgumentParser(description="Lint or format the project's code.")
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT])
    parser.add_argument("--format", action="store_true", help="rewrite the files instead of checking them")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="holds compile_commands.json")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    files = project_files([path.resolve() for path in arguments.paths])
    cpp = [file for file in files if file.suffix in (".cc", ".h", ".cu", ".cuh")]
    python = [file for file in files if file.suffix == ".py"]
    if arguments.format:
        results = [
            run("clang-format", ["-i"], cpp),
            run("ruff", ["check", "--quiet", "--select=I", "--fix"], python),
            run("ruff", ["format", "--quiet"], python),
        ]
    else:
        results = [
            run("clang-format", ["--dry-run", "--Werror"], cpp),
            run("ruff", ["format", "--quiet", "--diff"], python),
            run("ruff", ["check", "--quiet"], python),
            *(run("mypy", ["--no-error-summary"], group) for group in typed_groups(python)),
            tidy.check(
                [file for file in cpp if file.suffix in (".cc", ".h")], arguments.build, arguments.jobs
            ),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
