"""What several test files do with pictures and with the program's output."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

DEMO = Path(__file__).resolve().parents[2] / "examples/demo"

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def paint(path, color, size=(64, 64)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, color).save(path)
    return path


def pixels(path):
    with Image.open(path) as picture:
        return np.asarray(picture)


def lines_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def json_of(result):
    (only,) = lines_of(result)
    return only


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


PEAK = """
import resource, subprocess, sys
assert subprocess.run(sys.argv[2:], capture_output=True).returncode == int(sys.argv[1])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(*command, status=0):
    """A small process starts the command, since a child's peak begins at its parent's size."""
    return int(subprocess.check_output([sys.executable, "-c", PEAK, str(status), *command])) / 1024
