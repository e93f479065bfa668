#!/usr/bin/env python3
"""Time what the gate adds to a build: gate_time.py PROGRAM THREADS MODEL.onnx..."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path


def seconds_to_build(program: str, threads: str, model: str, *flags: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "build", model, "-o", f"{folder}/engine.assay", "--threads", threads, *flags]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


def main(program: str, threads: str, *models: str) -> None:
    print(f"{'model':<16}{'--no-verify s':>14}{'build s':>10}{'the gate adds':>15}")
    for model in models:
        bare = seconds_to_build(program, threads, model, "--no-verify")
        whole = seconds_to_build(program, threads, model)
        print(f"{Path(model).stem:<16}{bare:>14.1f}{whole:>10.1f}{whole - bare:>15.1f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
