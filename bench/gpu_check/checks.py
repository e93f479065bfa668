"""Puts operator cases and workloads before the gate."""

import json
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from gpu_check.machine import FOLDER, Finished, Machine

LATE = "out of time"
# These judge the model, and an operator case need not be a sensible one.
CASE_FLAGS = [
    "--require",
    "source_parity",
    "--allow",
    "structure",
    "--allow",
    "sensitivity",
    "--allow",
    "connectivity",
]


@dataclass
class Outcome:
    name: str
    status: str  # pass, fail, declined, unjudged, skipped or LATE
    detail: str = ""
    seconds: float = 0


@dataclass
class Workload:
    name: str
    flags: list[str]
    skips: dict[str, str]  # Why a precision is not checked.


def read_workloads() -> dict[str, Workload]:
    return {entry["name"]: Workload(**entry) for entry in json.loads((FOLDER / "workloads.json").read_text())}


def generate(machine: Machine, workload: Workload) -> None:
    from gpu_check.weights import write_weights  # Importing torch takes seconds, which --help need not.

    model = FOLDER / f"models/{workload.name}.onnx"
    shutil.copyfile(model, machine.scratch / model.name)
    if model.with_suffix(".json").exists():
        write_weights(model.with_suffix(".json"), machine.scratch / f"{workload.name}.weights")


def judge(finished: Finished) -> tuple[str, str]:
    if finished.status is None:
        return LATE, ""
    if finished.status == 0:
        return "pass", ""
    if finished.status == 1 and finished.out.startswith("{"):
        checks = json.loads(finished.out.splitlines()[0]).get("checks", [])
        if failed := [f"{one['name']}: {one['message']}" for one in checks if one["status"] == "fail"]:
            return "fail", "\n".join(failed)
    return "fail", finished.last_words()


def check_case(machine: Machine, case: Path, deadline: float) -> Outcome:
    def build(backend: str) -> Finished:
        flags = ["--backend", backend, "--samples", case / "samples.npz", "--threads", 1, *CASE_FLAGS]
        command = [machine.program, "build", case / "model.onnx", "-o", case / f"{backend}.assay", "--json"]
        return machine.run(*command, *flags, deadline=deadline)

    start = time.monotonic()
    finished = build(machine.backend)
    status, detail = judge(finished)
    if finished.status == 2 and f"{machine.backend} cannot " in finished.errors:
        status = "declined"
    elif finished.status in (1, 2) and (reference := judge(build("onnxruntime"))) == (status, detail):
        # Word for word the same refusal, so it is not about the back end.
        status, detail = "unjudged", reference[1]
    return Outcome(case.name, status, detail, time.monotonic() - start)


def engine_of(machine: Machine, workload: Workload, precision: str) -> Path:
    return machine.scratch / f"{workload.name}.{precision}.assay"


def check_workload(
    machine: Machine, workload: Workload, precision: str, threads: int, deadline: float
) -> Outcome:
    name = f"{workload.name} {precision}"
    if precision in workload.skips:
        return Outcome(name, "skipped", workload.skips[precision])
    start = time.monotonic()
    command = [machine.program, "build", machine.scratch / f"{workload.name}.onnx", "--json", *workload.flags]
    flags = ["--backend", machine.backend, "--precision", precision, "--threads", threads]
    finished = machine.run(*command, *flags, "-o", engine_of(machine, workload, precision), deadline=deadline)
    return Outcome(name, *judge(finished), time.monotonic() - start)


def build_peer(machine: Machine, workload: Workload, backend: str, deadline: float) -> tuple[Path, Finished]:
    """Without the gate, since only its speed is wanted."""
    engine = machine.scratch / f"peers/{workload.name}.assay"
    engine.parent.mkdir(exist_ok=True)
    command = [
        machine.program,
        "build",
        machine.scratch / f"{workload.name}.onnx",
        *workload.flags,
        "-o",
        engine,
    ]
    return engine, machine.run(*command, "--backend", backend, "--fp16", "--no-verify", deadline=deadline)


def sanitize(machine: Machine, sanitizer: str, engine: Path, deadline: float) -> Outcome:
    """The gate again, on the built engine: it runs every batch size, and has no kernels left to time."""
    start = time.monotonic()
    # cuDNN probes for kernels with calls that may fail, and the back end checks each status itself.
    flags = ["--tool", "memcheck", "--report-api-errors", "no", "--error-exitcode", 99]
    finished = machine.run(sanitizer, *flags, machine.program, "verify", engine, deadline=deadline)
    status, detail = judge(finished)
    findings = "\n".join(line for line in finished.out.splitlines() if line.startswith("====="))[:4000]
    if status == "fail" or "Invalid" in findings:
        status, detail = "fail", f"{findings}\n{detail}"
    return Outcome(engine.stem.replace(".", " "), status, detail, time.monotonic() - start)
