#!/usr/bin/env python3
"""From JPEG files to boxes, beside Ultralytics' predict; and the time from start to exit on one picture."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from ultralytics import YOLO

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("program")
parser.add_argument("model", help="a YOLO export with open sizes")
parser.add_argument("pictures", type=Path)
arguments = parser.parse_args()
pictures = sorted(arguments.pictures.glob("*.jpg"))


def assay(*words: str | Path) -> None:
    subprocess.run([arguments.program, *words], check=True, capture_output=True)


def seconds(work: Callable[[], object]) -> float:
    time.sleep(0.3)  # For the other's workers to stop spinning.
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    engine = Path(folder, "yolo.assay")
    assay("build", arguments.model, "-o", engine, "--size", "480")
    yolo = YOLO(arguments.model, task="detect")

    def predict() -> None:
        yolo.predict(str(arguments.pictures), imgsz=480, rect=False, verbose=False)

    predict()  # Its loading is left out. Assay's is not.
    turns = [
        (seconds(lambda: assay("run", engine, arguments.pictures, "--json")), seconds(predict))
        for _ in range(5)
    ]
    ours, theirs = (len(pictures) / median(times) for times in zip(*turns, strict=True))
    print(f"pictures a second: Assay {ours:.1f}, Ultralytics {theirs:.1f}; {ours / theirs:.2f} times")
    print(
        "one picture, from start to exit: "
        f"{median(seconds(lambda: assay('run', engine, pictures[0])) for _ in range(9)):.2f} s"
    )
