#!/usr/bin/env python3
"""Each runtime at its best FP32 settings, in a process of its own, as compare.py starts it.

It saves its answers, says "ready", and then times itself for as many seconds as each line of input asks.
"""

import importlib.util
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Run = Callable[[], list[NDArray[Any]]]  # The outputs, in the model's order.


@dataclass
class Job:
    model: Path
    engine: Path
    inputs: Arrays
    threads: int


def assay_engine(job: Job) -> Run:
    import assay

    engine = assay.Engine(job.engine, threads=job.threads)
    names = [output.name for output in engine.info.outputs]
    return lambda: list(map(engine(job.inputs).__getitem__, names))


def assay_step(job: Job) -> Run:
    """From a camera's 8-bit frame to the action. The peers are given all frames already prepared."""
    import assay

    policy = assay.Policy(job.engine, threads=job.threads)
    frame = np.random.default_rng(0).integers(0, 256, (*job.inputs["images"].shape[-2:], 3), np.uint8)
    return lambda: [policy.step(frame, color="rgb")]


def onnxruntime(job: Job) -> Run:
    """With its open dimensions fixed, it folds shape arithmetic as Assay does."""
    import onnx
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = job.threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    for declared in onnx.load(job.model).graph.input:
        if declared.name in job.inputs:
            for dimension, length in zip(
                declared.type.tensor_type.shape.dim, job.inputs[declared.name].shape, strict=True
            ):
                if dimension.dim_param:
                    options.add_free_dimension_override_by_name(dimension.dim_param, length)
    session = ort.InferenceSession(job.model, options, ["CPUExecutionProvider"])
    return lambda: list(session.run(None, job.inputs))


def openvino(job: Job, precision: str = "f32") -> Run:
    import openvino as ov

    core = ov.Core()
    model = core.read_model(job.model)
    model.reshape({name: list(array.shape) for name, array in job.inputs.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": precision,
        "CPU_DENORMALS_OPTIMIZATION": True,
    }
    # Without hyper-threading it may take two threads of one core for a single one.
    settings |= {"INFERENCE_NUM_THREADS": job.threads, "ENABLE_HYPER_THREADING": True}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(job.inputs, share_inputs=True, share_outputs=True).values())


def converted_for_ncnn(job: Job) -> Path:
    """By its own converter, for one sample."""
    copy = job.engine.parent / "ncnn" / f"{job.model.stem}.onnx"
    script = copy.with_name(f"{copy.stem}_ncnn.py")
    if not script.exists() or script.stat().st_mtime < job.model.stat().st_mtime:
        copy.parent.mkdir(exist_ok=True)
        copy.unlink(missing_ok=True)
        copy.symlink_to(job.model.resolve())
        spec = importlib.util.find_spec("pnnx")
        assert spec is not None
        assert spec.origin is not None
        shapes = ",".join(
            json.dumps([1, *array.shape[1:]], separators=(",", ":")) for array in job.inputs.values()
        )
        command = [str(Path(spec.origin).with_name("pnnx")), copy.name, f"inputshape={shapes}", "fp16=0"]
        subprocess.run(command, cwd=copy.parent, check=True, capture_output=True)
    return script


def ncnn(job: Job) -> Run:
    """A batch is one sample after another, as its users run one."""
    import ncnn

    script = converted_for_ncnn(job)
    net = ncnn.Net()
    net.opt.num_threads = job.threads
    for kind in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{kind}", False)
    pools = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()
    net.opt.blob_allocator, net.opt.workspace_allocator = pools
    stem = str(script).removesuffix("_ncnn.py")
    if net.load_param(f"{stem}.ncnn.param") != 0 or net.load_model(f"{stem}.ncnn.bin") != 0:
        raise RuntimeError("ncnn cannot load the converted model")

    axes = {
        name: int(axis)
        for name, axis in re.findall(r"(\w+)\.numpy\(\)?,? ?batch_index=(\d+)", script.read_text())
    }
    count = len(next(iter(job.inputs.values())))
    rows = [
        [np.ascontiguousarray(array[row : row + 1]) for array in job.inputs.values()] for row in range(count)
    ]
    samples = [[ncnn.Mat(array, batch_index=axes[f"in{i}"]) for i, array in enumerate(row)] for row in rows]
    outputs = [name for name in axes if name.startswith("out")]

    def run(_alive: object = (pools, rows)) -> list[NDArray[Any]]:  # ncnn holds only pointers into them.
        answers = []
        for sample in samples:
            with net.create_extractor() as extractor:
                for index, mat in enumerate(sample):
                    extractor.input(f"in{index}", mat)
                answers.append([extractor.extract(name)[1].numpy(batch_index=axes[name]) for name in outputs])
        return answers[0] if count == 1 else [np.concatenate(parts) for parts in zip(*answers, strict=True)]

    return run


CONTENDERS: dict[str, Callable[[Job], Run]] = {
    "assay": assay_engine,
    "step": assay_step,
    "onnxruntime": onnxruntime,
    "openvino": openvino,
    "openvino_bf16": partial(openvino, precision="bf16"),
    "ncnn": ncnn,
}


def peak_megabytes() -> float:
    """getrusage would count what the parent held when it forked."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main(name: str, model: str, engine: str, inputs: str, threads: str, answers: str) -> None:
    run = CONTENDERS[name](Job(Path(model), Path(engine), dict(np.load(inputs)), int(threads)))
    np.savez(answers, *run())
    print("ready", flush=True)
    for line in sys.stdin:
        times: list[float] = []
        while sum(times) < 1000 * float(line):
            start = time.perf_counter()
            run()
            times.append(1000 * (time.perf_counter() - start))
        print(json.dumps([times, peak_megabytes()]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
