#!/usr/bin/env python3
"""From JPEG files to results, beside Ultralytics' predict; and the time from start to exit on one picture."""

import argparse
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from ultralytics import YOLO

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("program")
parser.add_argument("model", help="an Ultralytics export that gives boxes, masks or poses")
parser.add_argument("pictures", type=Path)
parser.add_argument("--size", type=int, help="for an export with open sizes")
arguments = parser.parse_args()
pictures = sorted(arguments.pictures.glob("*.jpg"))


def assay(*words: str | Path) -> str:
    return subprocess.run([arguments.program, *words], check=True, capture_output=True, text=True).stderr


def seconds(work: Callable[[], object]) -> float:
    time.sleep(0.3)  # For the other's workers to stop spinning.
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    engine = Path(folder, "yolo.assay")
    os.environ["TMPDIR"] = folder  # For the raw tensors that `run --json` writes.
    assay(
        "build", arguments.model, "-o", engine, *(["--size", str(arguments.size)] if arguments.size else [])
    )
    yolo = YOLO(arguments.model)
    size = {"imgsz": arguments.size} if arguments.size else {}

    def predict() -> None:
        yolo.predict(str(arguments.pictures), rect=False, verbose=False, **size)

    def run_folder() -> tuple[float, float]:
        """Once the engine is loaded, as the program reports it; and from start to exit."""
        summaries: list[str] = []
        whole = seconds(lambda: summaries.append(assay("run", engine, arguments.pictures, "--json")))
        return float(re.findall(r"inputs in ([\d.]+) s", summaries[0])[0]), whole

    predict()  # Loads the model.
    turns = [(*run_folder(), seconds(predict)) for _ in range(7)]
    ours, whole, theirs = (len(pictures) / median(times) for times in zip(*turns, strict=True))
    print(
        f"pictures a second, once loaded: Assay {ours:.1f}, Ultralytics {theirs:.1f}; "
        f"{ours / theirs:.2f} times"
    )
    print(f"with Assay's start and loading counted too: {whole:.1f}; {whole / theirs:.2f} times")
    print(
        "one picture, from start to exit: "
        f"{median(seconds(lambda: assay('run', engine, pictures[0])) for _ in range(9)):.2f} s"
    )
