#!/usr/bin/env python3
"""Time Assay beside ONNX Runtime, OpenVINO and ncnn.

A machine's speed drifts, so they take turns, and only the ratios mean much. Whoever is not being timed is
stopped, since idle workers spin.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import assay
import numpy as np
import onnx
from results import PEERS, Row, print_table, write_chart

# The gate has held the engine to strict parity. This only shows that all are doing the same job.
MOST_DIFFERENCE = 2e-2
DECILES = np.linspace(0.1, 0.9, 9)
# ncnn is timed only on the first release's convolutional networks, and on any other file that is given.
WITHOUT_NCNN = {
    "efficientnet_b0",
    "convnext_t",
    "swin_t",
    "vit_b16",
    "dinov2_s",
    "yolo11n_seg",
    "yolo26n",
    "rtdetr_l",
    "chunking_policy",
    "recurrent_policy",
}
# Untrained, this model magnifies rounding so much that optimised ONNX Runtime fails `parity` too.
WAIVERS = {"yolo11n_seg": ["parity"]}
STEP_RECIPE = Path(__file__).resolve().parents[1] / "examples/actpred/recipe.toml"


class Contender:
    def __init__(self, name: str, arguments: list[str | Path], folder: Path) -> None:
        self.name, self.answers = name, folder / f"{name}.npz"
        self.times: list[float] = []
        self.memory = 0.0
        command = [sys.executable, Path(__file__).with_name("contenders.py"), name, *arguments, self.answers]
        self.log = folder / f"{name}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        self.is_ready = self.hear() == "ready\n"

    def hear(self) -> str:
        assert self.process.stdout is not None
        line: str = self.process.stdout.readline()
        self.process.send_signal(signal.SIGSTOP)
        return line

    def take_turn(self, seconds: float) -> None:
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin, flush=True)
        times, self.memory = json.loads(self.hear())
        self.times += times

    def objection(self, reference: "Contender", ranks: bool) -> str | None:
        """Why its time must not count.

        Where the model `ranks` its results, near ties change places, so only deciles are compared.
        """
        if not self.is_ready:
            return (
                "it cannot run the model: "
                f"{(self.log.read_text().strip().splitlines() or ['it crashed'])[-1]}"
            )
        for theirs, own in zip(
            np.load(reference.answers).values(), np.load(self.answers).values(), strict=True
        ):
            compared = [np.quantile(one, DECILES) if ranks else one.ravel() for one in (theirs, own)]
            difference = (
                np.abs(np.subtract(*compared)).max() / max(np.abs(theirs).max(), 1e-3)
                if theirs.size == own.size
                else np.inf
            )
            if not difference <= MOST_DIFFERENCE:
                return f"its answers differ from Assay's by {difference:.1e} of their peak"
        return None


def declared_shapes(model: Path) -> dict[str, list[int]]:
    """0 where open."""
    graph = onnx.load(model, load_external_data=False).graph
    constants = {constant.name for constant in graph.initializer}
    return {
        one.name: [axis.dim_value for axis in one.type.tensor_type.shape.dim]
        for one in graph.input
        if one.name not in constants
    }


def with_open_batch(model: Path, folder: Path) -> Path:
    """For a workload that was exported with a batch of 1, and does not depend on that."""
    loaded = onnx.load(model)
    for value in [*loaded.graph.input, *loaded.graph.output]:
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    del loaded.graph.value_info[:]
    onnx.save(loaded, folder / model.name)
    return folder / model.name


def model_flops(engine: Path, arguments: argparse.Namespace) -> float:
    command = [arguments.programs / "assay", "bench", engine, "--layers", "--json", "--runs", "1"]
    layers = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["layers"]
    return float(sum(layer["gflop_per_s"] * layer["time_ms"] * 1e6 for layer in layers))


def compare(model: Path, is_step: bool, arguments: argparse.Namespace, folder: Path) -> Row:
    name = "a policy step" if is_step else model.stem
    print(f"{name}: building", file=sys.stderr)
    shapes = declared_shapes(model)
    if arguments.batch > 1 and all(shape[0] == 1 for shape in shapes.values()):
        model = with_open_batch(model, folder)
    engine = arguments.engines / f"{name} {arguments.threads} {arguments.batch}.assay".replace(" ", "_")
    size = arguments.size if any(0 in shape[1:] for shape in shapes.values()) else None
    info = assay.build(
        model,
        engine,
        backend=arguments.backend,
        batch=arguments.batch,
        size=size,
        threads=arguments.threads,
        force=arguments.no_verify,
        allow=WAIVERS.get(name, []),
        recipe=STEP_RECIPE if is_step else None,
        verify=is_step or not arguments.no_verify,
    )
    random = np.random.default_rng(0)
    inputs = {
        one.name: random.random((arguments.batch, *one.shape[1:])).astype(one.dtype) for one in info.inputs
    }
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)

    with ExitStack() as stack:
        contenders = []
        peers = [peer for peer in arguments.peers if peer != "ncnn" or name not in WITHOUT_NCNN]
        for runtime in ["assay", *["step"] * is_step, *peers]:
            contender = Contender(
                runtime, [model, engine, folder / "inputs.npz", str(arguments.threads)], folder
            )
            stack.enter_context(contender.process)
            stack.callback(contender.process.kill)
            contenders.append(contender)
            if arguments.apart and contender.is_ready:
                contender.take_turn(0.1)
                contender.process.kill()
        timed = []
        ranks = any(node.op_type == "TopK" for node in onnx.load(model, load_external_data=False).graph.node)
        for contender in contenders:
            if objection := contender.name != "step" and contender.objection(contenders[0], ranks):
                print(f"{name}: {contender.name} is left out: {objection}", file=sys.stderr)
            elif not (is_step and contender.name == "assay"):
                timed.append(contender)
        start, turns = time.monotonic(), 0
        while not arguments.apart and (
            turns < arguments.turns or time.monotonic() - start < arguments.seconds
        ):
            turns += 1
            for contender in timed:
                contender.take_turn(0.1)
    times = {one.name.replace("step", "assay"): median(one.times) for one in timed}
    return Row(
        name, times, timed[0].memory, 0 if is_step or arguments.apart else model_flops(engine, arguments)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--programs", type=Path, required=True, help="the folder with assay and assay-peak")
    parser.add_argument("--engines", type=Path, required=True, help="where engines are built and kept")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--size", type=int, default=480, help="where a model leaves it open")
    parser.add_argument("--seconds", type=float, default=12, help="for each model")
    parser.add_argument("--turns", type=int, default=3, help="at least")
    parser.add_argument(
        "--apart", action="store_true", help="one turn each, where memory cannot hold them all"
    )
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--no-verify", action="store_true", help="skip the gate, while tuning kernels")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    arguments = parser.parse_args()

    # The batch of an LSTM's state is not its first axis, which is the one that --batch widens.
    jobs = [
        (one, False) for one in arguments.models if one.stem != "recurrent_policy" or arguments.batch == 1
    ]
    jobs += [(model, True) for model in arguments.models if model.stem == "actpred" and arguments.batch == 1]
    rows = []
    for model, is_step in jobs:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(compare(model, is_step, arguments, Path(folder)))
    peak = float(subprocess.check_output([arguments.programs / "assay-peak", str(arguments.threads)]))
    print(
        f"{arguments.threads} threads, batch {arguments.batch}; the measured FMA peak is {peak:.0f} GFLOP/s\n"
    )
    print_table(rows, arguments.peers, peak)
    if arguments.chart:
        write_chart(rows, arguments.chart)


if __name__ == "__main__":
    main()
