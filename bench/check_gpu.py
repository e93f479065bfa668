#!/usr/bin/env python3
"""Check a back end, and time it beside PyTorch. Runs in the folder that `make gpu-check` packs.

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
    add("--budget", type=float, default=480, metavar="SECONDS", help="when to stop (default: 480)")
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
    try:
        pytorch = importlib.metadata.version("torch")
    except importlib.metadata.PackageNotFoundError:
        refuse(f"{sys.executable} has no PyTorch")
    return {
        "assay": version["version"],
        "backend": f"{machine.backend}, {backend['detail']}",
        "pytorch": pytorch,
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
        deadline = self.share(0.3, f"{count} operator cases")
        self.report.operators += pool.map(lambda case: checks.check_case(self.machine, case, deadline), cases)

    def check_workloads(self, pool: ThreadPoolExecutor) -> None:
        # An engine that will be timed has the GPU to itself, since it chooses its kernels by timing them.
        deadline = self.share(0.35, "the gate")
        for name in self.timed:
            outcome = checks.check_workload(self.machine, self.workloads[name], "fp16", CORES, deadline)
            self.report.gate.append(outcome)
        deadline = self.share(0.5)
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

    def time_workloads(self, pool: ThreadPoolExecutor) -> None:
        timings = [timing.Timing(name, batch) for batch in timing.BATCHES for name in self.timed]
        self.report.timings = timings
        deadline = self.share(0.4, "timing the engines")
        for one in timings:
            engine = checks.engine_of(self.machine, self.workloads[one.workload], "fp16")
            timing.time_engine(self.machine, one, engine, deadline)
        if not self.arguments.no_compile:
            # One after the other, the compilations would not fit. The timed runs find them in the cache.
            deadline = self.share(0.45, "torch.compile")
            list(
                pool.map(
                    lambda one: timing.run_pytorch(self.machine, one, self.ways[-1:], 0, deadline), timings
                )
            )
        self.share(1, "timing PyTorch")
        for done, one in enumerate(timings):
            timing.time_pytorch(self.machine, one, self.ways, self.share(min(1, 1.5 / (len(timings) - done))))

    def run(self, pool: ThreadPoolExecutor) -> None:
        sanitizer = find_sanitizer() if self.arguments.sanitize else None
        if self.arguments.sanitize and not sanitizer:
            refuse("compute-sanitizer is neither on PATH nor in $CUDA_HOME/bin")
        self.share(1, "generating the workloads")
        for workload in self.workloads.values():
            if time.monotonic() < self.end:
                checks.generate(self.machine, workload)
        self.check_operators(pool)
        self.check_workloads(pool)
        if sanitizer:
            self.sanitize(pool, sanitizer)
        elif self.timed:
            self.time_workloads(pool)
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
