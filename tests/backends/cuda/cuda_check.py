"""What `make cuda-check` runs: the real cuda module and the real cuDNN, for three GPUs that are not there.

It puts YOLO11n through the gate at a small size, and plans each workload at its full size.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from stand_in_gpu import GPUS, StandInGpu, driver_of, share_of

LEAST_SHARE = 0.95
MOST_LAUNCHES = {"yolo11n": 100}
COLUMNS = "{:11}{:6}{:>13}{:>10}{:>13}{:>10}{:>17}{:>16}"


def flags_for(model, folder):
    if model.stem == "yolo11n":
        return ["--size", 480]
    # The FP16 audit runs every sample on the CPU, so it gets only one.
    (given,) = onnx.load(model).graph.input
    shape = [axis.dim_value for axis in given.type.tensor_type.shape.dim]
    np.savez(folder / "sample.npz", **{given.name: np.random.default_rng(0).random(shape, np.float32)})
    return ["--samples", folder / "sample.npz"]


def plan(program, model, name, favors_cudnn):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gpu = StandInGpu(program, folder, name, computes=False, favors_cudnn=favors_cudnn)
        built = gpu.build(model, folder / "engine.assay", "--fp16", "--no-verify", *flags_for(model, folder))
        return built, gpu.profile(folder / "engine.assay")


def survey(program, model, name):
    """Returns a row of the table, what is wrong, and the engine of each layer."""
    built, loaded = plan(program, model, name, favors_cudnn=False)
    share, by_cudnn = share_of(loaded, "tensor cores"), share_of(loaded, "cudnn", "tensor cores")
    # On a real GPU, our own kernel might lose every timing.
    offered = by_cudnn
    if offered < LEAST_SHARE:
        offered = share_of(plan(program, model, name, favors_cudnn=True)[1], "cudnn", "tensor cores")
    faults = {
        "too little arithmetic is on tensor cores": min(share, offered) < LEAST_SHARE,
        "loading compiles or times kernels": loaded.compilations + loaded.timings > 0,
        "it takes too many launches": not 0
        < loaded.launches
        <= MOST_LAUNCHES.get(model.stem, loaded.launches),
    }
    shares = [f"{value:.1%}" for value in (share, by_cudnn, offered)]
    row = COLUMNS.format(model.stem, name, *shares, loaded.launches, built.compilations, loaded.compilations)
    layers = [f"{model.stem}\t{name}\t{one['name']}\t{one['operation']}\n" for one in loaded.report["layers"]]
    return row, [f"{model.stem} on the {name}: {fault}" for fault, found in faults.items() if found], layers


def gate(program, model, name, precision):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gpu = StandInGpu(program, folder, name)
        checks = gpu.build(model, folder / "engine.assay", "--size", 64, "--precision", precision).report[
            "checks"
        ]
    parity = next(check for check in checks if check["name"] == "parity")
    assert parity["status"] == "pass", parity
    return f"{model.stem} passes the gate in {precision} on the {name}: {parity['message']}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument(
        "--gate", type=Path, help="a trained YOLO11n; an untrained one is too ill-conditioned"
    )
    parser.add_argument("--layers", type=Path, required=True, help="where to list the engine of each layer")
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    if not driver_of(program).exists():
        sys.exit("This check needs the cuda module, with CUDA 13 and cuDNN 9.11 or later. It needs no GPU.")

    faults = []
    header = ["tensor cores", "by cuDNN", "cuDNN offers", "launches", "compiled: build", "compiled: load"]
    print(COLUMNS.format("workload", "GPU", *header), flush=True)
    with ThreadPoolExecutor(2) as pool, arguments.layers.open("w") as listing:
        jobs = [(model, name) for model in arguments.models for name in GPUS]
        for row, found, layers in pool.map(lambda job: survey(program, *job), jobs):
            print(row, flush=True)
            faults += found
            listing.writelines(layers)
        print(f"{arguments.layers} lists the engine of each layer.", flush=True)
        if arguments.gate:
            jobs = [("T4", "fp16"), ("H100", "fp32")]
            print(*pool.map(lambda job: gate(program, arguments.gate, *job), jobs), sep="\n")
        else:
            print("The gate was skipped: there is no trained YOLO11n. `make test` runs it on smaller models.")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
