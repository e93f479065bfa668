"""Times an engine, and the same network on ONNX Runtime and in PyTorch."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from gpu_check.checks import LATE
from gpu_check.machine import Finished, Machine

# In the order in which they are done, so that a short budget still has the first.
TIMED = ["yolo11n", "unet", "classifier", "actpred"]
BATCHES = [1, 8]
SECONDS = 1


@dataclass
class Timing:
    workload: str
    batch: int
    assay_ms: float | None = None
    pytorch_ms: dict[str, float] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # Why a side, or one of PyTorch's ways, has none.
    onnxruntime_ms: float | None = None


def ways_for(backend: str, compiles: bool) -> list[str]:
    ways = ["eager", "compile"] if device_for(backend) == "cpu" else ["eager", "graphs", "compile+graphs"]
    return ways if compiles else ways[:-1]


def device_for(backend: str) -> str:
    return "cpu" if backend in ("cpu", "onnxruntime") else "cuda"


def peer_for(backend: str) -> str:
    """The back end that runs ONNX Runtime on the same device. `assay bench` charges it the same copies."""
    return "onnxruntime" if device_for(backend) == "cpu" else "onnxruntime-cuda"


def run_pytorch(
    machine: Machine, timing: Timing, ways: list[str], seconds: float, deadline: float
) -> Finished:
    arguments = [timing.workload, timing.batch, device_for(machine.backend), seconds, *ways]
    return machine.run(sys.executable, "-m", "gpu_check.baseline", *arguments, deadline=deadline)


def why_not(finished: Finished) -> str:
    return LATE if finished.status is None else finished.last_words()


def time_engine(machine: Machine, timing: Timing, side: str, engine: Path, deadline: float) -> float | None:
    if not engine.exists():
        timing.missing[side] = "no FP16 engine passed the gate"
        return None
    flags = ["--batch", timing.batch, "--seconds", SECONDS, "--json"]
    finished = machine.run(machine.program, "bench", engine, *flags, deadline=deadline)
    if finished.status != 0:
        timing.missing[side] = why_not(finished)
        return None
    return float(json.loads(finished.out)["latency_ms"]["p50"])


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
