"""Times an engine, and then the same network in PyTorch."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from gpu_check.checks import LATE
from gpu_check.machine import Finished, Machine

TIMED = ["actpred", "classifier", "yolo11n", "unet"]
BATCHES = [1, 8]
SECONDS = 1


@dataclass
class Timing:
    workload: str
    batch: int
    assay_ms: float | None = None
    pytorch_ms: dict[str, float] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # Why "assay", or one of PyTorch's ways, has none.


def ways_for(backend: str, compiles: bool) -> list[str]:
    ways = ["eager", "compile"] if device_for(backend) == "cpu" else ["eager", "graphs", "compile+graphs"]
    return ways if compiles else ways[:-1]


def device_for(backend: str) -> str:
    return "cpu" if backend in ("cpu", "onnxruntime") else "cuda"


def run_pytorch(
    machine: Machine, timing: Timing, ways: list[str], seconds: float, deadline: float
) -> Finished:
    arguments = [timing.workload, timing.batch, device_for(machine.backend), seconds, *ways]
    return machine.run(sys.executable, "-m", "gpu_check.baseline", *arguments, deadline=deadline)


def why_not(finished: Finished) -> str:
    return LATE if finished.status is None else finished.last_words()


def time_engine(machine: Machine, timing: Timing, engine: Path, deadline: float) -> None:
    if not engine.exists():
        timing.missing["assay"] = "no FP16 engine passed the gate"
        return
    flags = ["--batch", timing.batch, "--seconds", SECONDS, "--json"]
    finished = machine.run(machine.program, "bench", engine, *flags, deadline=deadline)
    if finished.status == 0:
        timing.assay_ms = json.loads(finished.out)["latency_ms"]["p50"]
    else:
        timing.missing["assay"] = why_not(finished)


def time_pytorch(machine: Machine, timing: Timing, ways: list[str], deadline: float) -> None:
    finished = run_pytorch(machine, timing, ways, SECONDS, deadline)
    lines = [json.loads(line) for line in finished.out.splitlines() if line.startswith('{"way"')]
    by_way = {line["way"]: line for line in lines}
    for way in ways:
        line = by_way.get(way, {"error": why_not(finished)})
        if "ms" in line:
            timing.pytorch_ms[way] = line["ms"]
        else:
            timing.missing[way] = line["error"]
