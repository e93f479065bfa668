#!/usr/bin/env python3
"""Check a back end, and time it beside PyTorch and ONNX Runtime.

Runs in the folder that `make gpu-check` packs.
The exit status is 0 if all passed, 1 if something failed or was left undone, and 2 if nothing could start.
"""

import argparse
import importlib.metadata
import json
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

from gpu_check import checks, timing
from gpu_check.machine import CORES, FOLDER, Machine, find_sanitizer
from gpu_check.report import Report

QUICK_WORKLOADS = ["actpred", "classifier"]
QUICK_CASES = 36
# These are gated and timed before anything else is begun.
FIRST_WORKLOADS = ["yolo11n", "unet"]
NOT_TIMED = "not timed: "
# For writing the report and removing the scratch folder.
RESERVE_SECONDS = 8


def refuse(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--backend", default="cuda", help="the back end to check (default: cuda)")
    add("--quick", action="store_true", help=f"only {' and '.join(QUICK_WORKLOADS)}, and {QUICK_CASES} cases")
    add("--workloads", nargs="*", metavar="NAME", help="only these workloads")
    add("--cases", type=int, metavar="N", help="only N operator cases, spread evenly")
    add(
        "--sanitize",
        action="store_true",
        help="run the engines under compute-sanitizer, instead of timing them",
    )
    add("--no-compile", action="store_true", help="leave out torch.compile")
    add("--budget", type=float, default=560, metavar="SECONDS", help="when to stop (default: 560)")
    add("-o", "--output", type=Path, default=Path(), metavar="FOLDER", help="for gpu-check.txt and .json")
    return parser.parse_args()


def describe_machine(machine: Machine, deadline: float) -> dict[str, str]:
    finished = machine.run(machine.program, "--version", "--json", deadline=deadline)
    if finished.status != 0:
        refuse(f"assay does not start: {timing.why_not(finished)}")
    version = json.loads(finished.out)
    backend = next((one for one in version["backends"] if one["name"] == machine.backend), None)
    if backend is None:
        refuse(f"this folder was packed without the back end '{machine.backend}'")
    if not backend["present"]:
        refuse(backend["detail"])
    peer = next(one for one in version["backends"] if one["name"] == timing.peer_for(machine.backend))
    try:
        pytorch = importlib.metadata.version("torch")
    except importlib.metadata.PackageNotFoundError:
        refuse(f"{sys.executable} has no PyTorch")
    return {
        "assay": version["version"],
        "backend": f"{machine.backend}, {backend['detail']}",
        "pytorch": pytorch,
        "onnxruntime": peer["detail"] if peer["present"] else f"{NOT_TIMED}{peer['detail']}",
        "cores": str(CORES),
    } | {name: str(folder) for name, folder in machine.libraries.items()}


class Checkup:
    """Each step gets a share of the time that is left, so that a slow one cannot starve the later ones."""

    def __init__(self, machine: Machine, arguments: argparse.Namespace, start: float) -> None:
        self.machine, self.arguments, self.start = machine, arguments, start
        self.end: float = start + arguments.budget - RESERVE_SECONDS
        known = checks.read_workloads()
        names = arguments.workloads
        if names is None:
            names = QUICK_WORKLOADS if arguments.quick else list(known)
        if unknown := set(names) - set(known):
            refuse(f"there is no workload {', '.join(sorted(unknown))}: this folder has {', '.join(known)}")
        self.workloads = {name: known[name] for name in names}
        self.timed = [] if arguments.sanitize else [name for name in timing.TIMED if name in names]
        self.ways = timing.ways_for(machine.backend, not arguments.no_compile)
        self.report = Report(describe_machine(machine, start + arguments.budget))

    def share(self, fraction: float, step: str = "") -> float:
        now = time.monotonic()
        if step:
            print(f"{now - self.start:4.0f} s  {step}", file=sys.stderr, flush=True)
        return now + fraction * (self.end - now)

    def check_operators(self, pool: ThreadPoolExecutor) -> None:
        cases = sorted((self.machine.scratch / "cases").glob("*"))
        count = self.arguments.cases
        if count is None:
            count = QUICK_CASES if self.arguments.quick else len(cases)
        count = min(count, len(cases))
        cases = [cases[i * len(cases) // count] for i in range(count)]
        deadline = self.share(0.5 if self.arguments.sanitize else 1, f"{count} operator cases")
        self.report.operators += pool.map(lambda case: checks.check_case(self.machine, case, deadline), cases)

    def check_workloads(self, pool: ThreadPoolExecutor) -> None:
        deadline = self.share(0.5, "the gate, for the rest")
        jobs = [(one, precision) for one in self.workloads.values() for precision in ("fp32", "fp16")]
        jobs = [
            (one, precision) for one, precision in jobs if precision == "fp32" or one.name not in self.timed
        ]
        threads = max(1, CORES // 4)
        outcomes = pool.map(
            lambda job: checks.check_workload(self.machine, job[0], job[1], threads, deadline), jobs
        )
        self.report.gate = sorted([*self.report.gate, *outcomes], key=lambda outcome: outcome.name)

    def sanitize(self, pool: ThreadPoolExecutor, sanitizer: str) -> None:
        deadline = self.share(1, "compute-sanitizer")
        engines = sorted(self.machine.scratch.glob("*.assay"), key=lambda path: path.stat().st_size)
        self.report.sanitizer += pool.map(
            lambda one: checks.sanitize(self.machine, sanitizer, one, deadline), engines
        )

    def check_and_time(self, pool: ThreadPoolExecutor, names: list[str], fraction: float) -> None:
        """Within that share of the time. All is done in turn, since engines choose kernels by timing them."""
        end = self.share(fraction)
        for done, name in enumerate(names):
            begun = time.monotonic()
            self.time_workload(pool, self.workloads[name], begun + (end - begun) / (len(names) - done))

    def time_workload(self, pool: ThreadPoolExecutor, workload: checks.Workload, deadline: float) -> None:
        """The slowest and least certain figure, that of torch.compile, comes last."""
        machine = self.machine
        self.share(1, f"{workload.name}: the gate, and timing")
        self.report.gate.append(checks.check_workload(machine, workload, "fp16", CORES, deadline))
        timings = [timing.Timing(workload.name, batch) for batch in timing.BATCHES]
        self.report.timings += timings
        engine = checks.engine_of(machine, workload, "fp16")
        for one in timings:
            one.assay_ms = timing.time_engine(machine, one, "assay", engine, deadline)
        if not self.report.machine["onnxruntime"].startswith(NOT_TIMED):
            peer, built = checks.build_peer(machine, workload, timing.peer_for(machine.backend), deadline)
            for one in timings:
                if built.status == 0:
                    one.onnxruntime_ms = timing.time_engine(machine, one, "onnxruntime", peer, deadline)
                else:
                    one.missing["onnxruntime"] = timing.why_not(built)
        compiled = [way for way in self.ways if "compile" in way]
        for one in timings:
            timing.time_pytorch(machine, one, [way for way in self.ways if way not in compiled], deadline)
        if compiled:
            # Both batches compile at once. The timed runs find the results in the cache.
            list(pool.map(lambda one: timing.run_pytorch(machine, one, compiled, 0, deadline), timings))
            for one in timings:
                timing.time_pytorch(machine, one, compiled, deadline)

    def run(self, pool: ThreadPoolExecutor) -> None:
        sanitizer = find_sanitizer() if self.arguments.sanitize else None
        if self.arguments.sanitize and not sanitizer:
            refuse("compute-sanitizer is neither on PATH nor in $CUDA_HOME/bin")
        self.share(1, "generating the workloads")
        for workload in self.workloads.values():
            if time.monotonic() < self.end:
                checks.generate(self.machine, workload)
        self.check_and_time(pool, [name for name in self.timed if name in FIRST_WORKLOADS], 0.8)
        self.check_and_time(pool, [name for name in self.timed if name not in FIRST_WORKLOADS], 0.6)
        self.check_workloads(pool)
        self.check_operators(pool)
        if sanitizer:
            self.sanitize(pool, sanitizer)
        self.report.seconds = time.monotonic() - self.start


def main() -> int:
    start = time.monotonic()
    arguments = parse_arguments()
    if not (FOLDER / "payload.tar.gz").exists():
        refuse("run the copy of this script that `make gpu-check` puts in build/gpu-check")
    try:
        arguments.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        refuse(f"cannot write to {arguments.output}: {error.strerror}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(min(CORES, 8)) as pool:
        machine = Machine(Path(scratch), arguments.backend)
        try:
            checkup = Checkup(machine, arguments, start)
            checkup.run(pool)
        finally:
            machine.stop()
    print(checkup.report.write(arguments.output), end="")
    return 0 if checkup.report.verdict() == "pass" else 1


if __name__ == "__main__":
    sys.exit(main())
