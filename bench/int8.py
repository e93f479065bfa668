#!/usr/bin/env python3
"""Assay's low precision beside ONNX Runtime's and OpenVINO's: speed, memory and accuracy.

Given a float model and a data set, each tool calibrates on one half of the pictures, and is scored on the
other by `assay eval`; then the other way round. Given no data set, all run the file as it is, which is for a
model that is quantised already. With --bf16, Assay and OpenVINO run a float model in BF16.
"""

import argparse
import json
import logging
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, median
from types import SimpleNamespace
from typing import Any

import assay
import nncf
import numpy as np
import onnx
from compare import Contender
from contenders import Arrays
from onnxruntime import quantization

OPSET = 17  # Scales by channel need 13.
PEERS = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino"}


def prepared(info: assay.EngineInfo, pictures: list[Path], folder: Path) -> list[Arrays]:
    """By the engine's own recipe, with a model that hands its input back."""
    name, shape = info.inputs[0].name, [1, *info.inputs[0].shape[1:]]
    ends = [
        [onnx.helper.make_tensor_value_info(end, onnx.TensorProto.FLOAT, shape)] for end in (name, "same")
    ]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Identity", [name], ["same"])], "same", ends[0], ends[1]
    )
    onnx.save(
        onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", OPSET)]),
        folder / "same.onnx",
    )
    table = info.recipe[info.recipe.index("[inputs") : info.recipe.index("[outputs")]
    (folder / "same.toml").write_text(f'task = "tensor"\n{table}')
    assay.build(folder / "same.onnx", folder / "same.assay", recipe=folder / "same.toml")
    engine = assay.Engine(folder / "same.assay")
    return [{name: engine(picture).tensors["same"]} for picture in pictures]


def quantize_by_peers(model: Path, samples: list[Arrays], folder: Path) -> None:
    """Each as its documentation advises for a CPU: ONNX Runtime quantises a transformer dynamically."""
    loaded = onnx.load(model)
    if loaded.opset_import[0].version < OPSET:
        loaded = onnx.version_converter.convert_version(loaded, OPSET)
    source, target = folder / "float.onnx", folder / "onnxruntime.onnx"
    onnx.save(loaded, source)
    is_transformer = any(node.op_type == "LayerNormalization" for node in loaded.graph.node)
    weights = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
    if is_transformer:
        quantization.quantize_dynamic(source, target, op_types_to_quantize=["MatMul", "Gemm"], **weights)
    else:
        feed = iter(samples)
        reader = SimpleNamespace(get_next=lambda: next(feed, None))
        quantization.quantize_static(
            source, target, reader, activation_type=quantization.QuantType.QUInt8, **weights
        )
    source.unlink()
    quantized = nncf.quantize(
        loaded,
        nncf.Dataset(samples),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER if is_transformer else None,
    )
    onnx.save(quantized, folder / "openvino.onnx")


def half_of(data: Path, first: int, folder: Path) -> Path:
    """A data set of every other picture. The labels are YOLO's text files, or one labels.txt."""
    if folder.exists():
        return folder
    (folder / "images").mkdir(parents=True)
    pictures = assay.list_pictures(data)[first::2]
    for picture in pictures:
        (folder / "images" / picture.name).symlink_to(picture.resolve())
    if (data / "labels").is_dir():
        (folder / "labels").mkdir()
        for label in (data / "labels" / f"{picture.stem}.txt" for picture in pictures):
            if label.exists():
                (folder / "labels" / label.name).symlink_to(label.resolve())
    else:
        names = {picture.name for picture in pictures}
        lines = (data / "labels.txt").read_text().splitlines(keepends=True)
        (folder / "labels.txt").write_text("".join(line for line in lines if line.split()[0] in names))
    return folder


def accuracy(program: Path, engine: Path, data: Path) -> float:
    """The first metric that `assay eval` gives: top-1, or mAP."""
    result = subprocess.run([program, "eval", engine, data, "--json"], capture_output=True, check=True)
    return float(next(iter(json.loads(result.stdout)["metrics"].values())))


def time_in_turns(
    entries: dict[str, tuple[str, Path, Path]], inputs: Arrays, arguments: argparse.Namespace, folder: Path
) -> dict[str, Contender]:
    """Each entry is a runtime of contenders.py, a model and an engine."""
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
    with ExitStack() as stack:
        contenders = {}
        for name, (runtime, model, engine) in entries.items():
            files: list[str | Path] = [model, engine, folder / "inputs.npz", str(arguments.threads)]
            contenders[name] = contender = Contender(runtime, files, folder)
            stack.enter_context(contender.process)
            stack.callback(contender.process.kill)
        start = time.monotonic()
        while time.monotonic() - start < arguments.seconds:
            for contender in contenders.values():
                if contender.is_ready:
                    contender.take_turn(0.1)
    return contenders


def print_table(model: Path, contenders: dict[str, Contender], scores: dict[str, float]) -> None:
    print(f"| {model.stem} | ms | Peak MB | Accuracy |")
    for name, one in contenders.items():
        score = f"{scores[name]:.3f}" if name in scores else ""
        print(
            f"| {name} | {median(one.times):.3g} | {one.memory:.0f} | {score} |"
            if one.times
            else f"| {name} | fails |"
        )
    peers = [median(one.times) for one in contenders.values() if one.times and one.name != "assay"]
    if peers:
        print(
            f"Assay is {min(peers) / median(contenders['Assay'].times):.2f} times as fast as the faster peer."
        )


def compare_lowered(arguments: argparse.Namespace, folder: Path) -> None:
    model, options = arguments.model, {"size": arguments.size, "threads": arguments.threads}
    info = assay.build(model, folder / "fp32.assay", recipe=arguments.recipe, backend="cpu", **options)
    recipe = folder / "recipe.toml"
    recipe.write_text(info.recipe)
    halves = [half_of(arguments.data, first, folder / f"half{first}") for first in (0, 1)]
    engines = {"Assay in FP32": [folder / "fp32.assay"] * 2}
    for half in halves:
        work = half.with_suffix(".engines")
        work.mkdir(exist_ok=True)
        assay.build(
            model, work / "int8.assay", recipe=recipe, precision="int8", samples=half / "images", **options
        )
        samples = prepared(info, assay.list_pictures(half), folder)
        if not (work / "openvino.onnx").exists():
            quantize_by_peers(model, samples, work)
        for peer in PEERS.values():
            scoring: dict[str, Any] = {"recipe": recipe, "backend": "cpu+onnxruntime", "verify": False}
            assay.build(work / f"{peer}.onnx", work / f"{peer}.assay", **scoring, **options)
        for name, stem in {"Assay": "int8", **PEERS}.items():
            engines.setdefault(name, []).append(work / f"{stem}.assay")
    sizes = [len(assay.list_pictures(half)) for half in reversed(halves)]
    scores = {
        name: fmean(
            [accuracy(arguments.program, *pair) for pair in zip(both, reversed(halves), strict=True)], sizes
        )
        for name, both in engines.items()
    }
    entries = {
        name: (PEERS.get(name, "assay"), both[0].with_suffix(".onnx"), both[0])
        for name, both in engines.items()
    }
    print_table(model, time_in_turns(entries, samples[0], arguments, folder), scores)


def compare_as_given(arguments: argparse.Namespace, folder: Path) -> None:
    model, engine = arguments.model, folder / "given.assay"
    info = assay.build(
        model,
        engine,
        recipe=arguments.recipe,
        size=arguments.size,
        backend="cpu",
        precision="bf16" if arguments.bf16 else "fp32",
        threads=arguments.threads,
    )
    random = np.random.default_rng(0)
    inputs: Arrays = {one.name: random.random([1, *one.shape[1:]], np.float32) for one in info.inputs}
    runtimes = {"Assay": "assay", **({"OpenVINO": "openvino_bf16"} if arguments.bf16 else PEERS)}
    entries = {name: (runtime, model, engine) for name, runtime in runtimes.items()}
    print_table(model, time_in_turns(entries, inputs, arguments, folder), {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--recipe")
    parser.add_argument("--size", type=int)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument(
        "--keep", type=Path, help="A folder for the engines and the peers' models, to use again"
    )
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)) / arguments.model.stem
        folder.mkdir(parents=True, exist_ok=True)
        (compare_lowered if arguments.data and not arguments.bf16 else compare_as_given)(arguments, folder)


if __name__ == "__main__":
    main()
