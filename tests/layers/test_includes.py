"""The rules about which code may know of which, read from the source."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = [path for path in (ROOT / "src").rglob("*") if path.suffix in {".cc", ".h", ".cu"}]


def folders_included_by(path):
    return set(re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE))


def test_no_folder_includes_one_above_it():
    order = re.search(r"foreach\(folder ([^)]+)\)", (ROOT / "src/CMakeLists.txt").read_text())[1].split()
    assert sorted(order) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())
    for path in SOURCES:
        above = order[order.index(path.relative_to(ROOT / "src").parts[0]) + 1 :]
        assert not folders_included_by(path).intersection(above), path


def test_the_program_uses_only_the_public_api():
    files = list((ROOT / "apps/cli").glob("*.[ch]*"))
    assert set().union(*map(folders_included_by, files)) == {"assay", "cli"}


def test_few_files_outside_the_tasks_tell_one_from_another():
    by_name = re.compile(
        r"""Task::k|"tasks/\w+/|task["']?\)? *(==|!=|in) *\(?(None, )?["']|R"\(task = |'task = ["']"""
    )
    front_ends = [path for folder in ["apps", "python"] for path in (ROOT / folder).rglob("*")]
    files = [path for path in SOURCES + front_ends if path.suffix in {".cc", ".h", ".py", ".html"}]
    telling = [
        path for path in files if ROOT / "src/tasks" not in path.parents and by_name.search(path.read_text())
    ]
    # All but Ray's adapter translate a preset's name, or another tool's metadata, into a recipe.
    assert {path.name for path in telling} == {
        "presets.cc",
        "ultralytics.cc",
        "mjlab.cc",
        "from_ultralytics.py",
        "transformers_tasks.py",
        "ray.py",
    }


def test_the_gate_names_no_vendor():
    for path in SOURCES:
        if ROOT / "src/verify" in path.parents:
            assert not re.search(r"(?i:hailo|tensorrt|nvidia|cuda)|\bHEF", path.read_text()), path
