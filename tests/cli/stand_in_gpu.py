"""Runs the real cuda module over the stand-in for NVIDIA's driver in tests/backends/cuda/driver."""

import json
import os
import subprocess
from dataclasses import dataclass

GPUS = ["H100", "T4", "Orin"]


def driver_of(program):
    return program.parents[1] / "tests/cuda_driver/libcuda.so.1"


@dataclass
class Finished:
    report: dict
    compilations: int
    timings: int
    launches: int  # Of the largest CUDA graph that ran the model.


class StandInGpu:
    def __init__(self, program, folder, name, *, computes=True, favors_cudnn=False):
        self.program = program
        self.log = folder / "driver.log"
        driver = driver_of(program)
        self.environment = os.environ | {
            "LD_PRELOAD": str(driver),
            "LD_LIBRARY_PATH": str(driver.parent),
            "XDG_CACHE_HOME": str(folder / "cache"),
            "ASSAY_STAND_IN_GPU": name,
            "ASSAY_STAND_IN_LOG": str(self.log),
            "ASSAY_STAND_IN_DRY": "" if computes else "1",
            "ASSAY_STAND_IN_FAVOR": "cudnn" if favors_cudnn else "",
        }

    def assay(self, *arguments):
        self.log.write_text("")
        command = [self.program, *map(str, arguments), "--json"]
        result = subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)
        assert result.returncode == 0, (
            f"{command} exited with {result.returncode}:\n{result.stdout}{result.stderr}"
        )
        events = self.log.read_text().splitlines()
        graphs = [int(event.split()[1]) for event in events if event.startswith("graph")]
        report = json.loads(result.stdout.splitlines()[0])
        return Finished(report, events.count("compile"), events.count("time"), max(graphs, default=0))

    def build(self, model, engine, *flags):
        return self.assay("build", model, "-o", engine, "--backend", "cuda", *flags)

    def profile(self, engine, *flags):
        return self.assay("bench", engine, "--layers", "--runs", 1, *flags)


def share_of(profile, *words):
    """The share of the model's arithmetic in layers whose description has all the words."""
    layers = profile.report["layers"]
    chosen = [layer for layer in layers if all(word in layer["operation"] for word in words)]
    return sum(layer["flops"] for layer in chosen) / sum(layer["flops"] for layer in layers)
