"""Exports with Ultralytics' own exporter, and records reference outputs from the unfused network."""

from __future__ import annotations

import copy
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import calling, runs, tracing
from .errors import Refusal, refusing, require
from .evidence import write_evidence
from .job import Job

_STRETCHED_TASKS = ("depth",)
_OPSET = 12
_OPSET_FOR_DETR = 16  # The first with GridSample.


def load_ultralytics(path: Path) -> Any:
    """This unpickles the file, and so runs whatever code it names."""
    require("ultralytics")
    os.environ.setdefault("YOLO_AUTOINSTALL", "false")
    advice = "Copy it again, or use the Python that trained it, with --python."
    with refusing(f"Ultralytics cannot load '{path}'", advice), tracing.quietly():
        from ultralytics.nn.tasks import load_checkpoint

        # Ultralytics rewrites some names, such as yolov5n.pt to yolov5nu.pt, and would load another file.
        with tempfile.TemporaryDirectory() as folder:
            link = Path(folder, "checkpoint.pt")
            link.symlink_to(path.resolve())
            return load_checkpoint(str(link))[0]


def _transform(metadata: dict[str, str], size: tuple[int, int], channels: int) -> Callable[..., Any] | None:
    """Returns the preprocessing that Ultralytics' `predict` applies, or None if the input is not RGB."""
    from ultralytics.data.augment import LetterBox, classify_transforms

    if channels != 3:
        return None
    if metadata.get("task") == "classify":
        return classify_transforms(size)  # type: ignore[no-any-return]
    stretches = "RTDETR" in metadata.get("head", "") or metadata.get("task") in _STRETCHED_TASKS
    letterbox = LetterBox(size, auto=False, scale_fill=stretches)
    return lambda picture: letterbox(image=np.asarray(picture)).transpose(2, 0, 1) / 255


def _export(network: Any, size: tuple[int, int], job: Job, opset: int, path: Path) -> None:
    from ultralytics.engine.exporter import Exporter

    network = copy.copy(network)
    network.pt_path = str(path.with_suffix(".pt"))  # The exporter writes the ONNX file beside this path.
    shapes = {"imgsz": list(size), "dynamic": job.fixed_batch is None, "batch": job.fixed_batch or 1}
    settings = {"mode": "export", "format": "onnx", "opset": opset, "simplify": False, "device": "cpu"}
    threads = torch.get_num_threads()
    advice = "Try another --opset, or upgrade Ultralytics."
    try:
        with refusing("Ultralytics cannot export the model", advice), tracing.quietly():
            Path(Exporter(overrides=settings | shapes)(model=network)).rename(path)
    finally:
        torch.set_num_threads(threads)


def _as_exported(network: Any, metadata: dict[str, str]) -> Any:
    """Returns an unfused copy of the network, whose head gives the same outputs as the exported graph."""
    network = copy.deepcopy(network).cpu().float().eval()
    if hasattr(network, "end2end"):
        network.end2end = metadata.get("end2end") == "True"
    for module in network.modules():
        if isinstance(getattr(module, "export", None), bool):
            module.export, module.format, module.dynamic = True, "onnx", True
    return network


def _size_of(network: Any, job: Job) -> tuple[int, int]:
    arguments = getattr(network, "args", {})
    size = (arguments if isinstance(arguments, dict) else vars(arguments)).get("imgsz", 640)
    if job.example is not None:
        size = next(iter(calling.name_inputs(network, job.example).values())).shape[2:]
    size = job.size or size
    height, width = (size, size) if isinstance(size, int) else (size[0], size[-1])
    stride = int(max(network.stride))
    if height % stride or width % stride:
        raise Refusal(
            f"the height and width must be multiples of {stride}, not {height}x{width}: give another --size"
        )
    return height, width


def draft_ultralytics(job: Job, path: Path) -> None:
    require("onnx")
    import onnx

    if job.output_names:
        raise Refusal(
            "an Ultralytics model's outputs keep the names that Ultralytics gives them"
            ": leave out the output names"
        )
    network = job.model if hasattr(type(job.model), "_predict_once") else job.model.model
    size = _size_of(network, job)
    opset = job.opset or (_OPSET_FOR_DETR if "RTDETR" in type(network.model[-1]).__name__ else _OPSET)
    _export(network, size, job, opset, path)

    exported = onnx.load(str(path), load_external_data=False)
    metadata = {entry.key: entry.value for entry in exported.metadata_props}
    channels = int(metadata.get("channels", 3))
    random = torch.Generator().manual_seed(0)
    example = {"images": torch.rand(job.fixed_batch or 1, channels, *size, generator=random)}
    flat = calling.Flat(_as_exported(network, metadata), list(example))
    model = runs.as_function(flat, [output.name for output in exported.graph.output])
    if not job.has_recipe:
        job.transform = job.transform or _transform(metadata, size, channels)
    write_evidence(job, runs.record_runs(model, example, dynamic=job.fixed_batch is None), path.parent)
