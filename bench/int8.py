#!/usr/bin/env python3
"""Assay's INT8 beside its FP32, ONNX Runtime's static INT8, and OpenVINO's with NNCF: speed and accuracy.

All calibrate on every other picture of the data set, and are scored on all of it by `assay eval`.
"""

import argparse
import json
import logging
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import assay
import nncf
import numpy as np
import onnx
from compare import Contender
from contenders import Arrays
from onnxruntime import quantization

OPSET = 17  # Scales by channel need 13.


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
    """Each as its documentation advises for a CPU."""
    loaded = onnx.load(model)
    if loaded.opset_import[0].version < OPSET:
        loaded = onnx.version_converter.convert_version(loaded, OPSET)
    onnx.save(loaded, folder / "float.onnx")
    feed = iter(samples)
    reader = SimpleNamespace(get_next=lambda: next(feed, None))
    kinds = {"activation_type": quantization.QuantType.QUInt8, "weight_type": quantization.QuantType.QInt8}
    quantization.quantize_static(
        folder / "float.onnx",
        folder / "onnxruntime.onnx",
        reader,
        per_channel=True,
        reduce_range=True,
        **kinds,
    )
    options = {"preset": nncf.QuantizationPreset.MIXED, "subset_size": len(samples)}
    onnx.save(nncf.quantize(loaded, nncf.Dataset(samples), **options), folder / "openvino.onnx")


def accuracy(program: Path, engine: Path, data: Path) -> str:
    result = subprocess.run([program, "eval", engine, data, "--json"], capture_output=True, check=False)
    return (
        "{} {:.3f}".format(*next(iter(json.loads(result.stdout)["metrics"].items())))
        if result.stdout
        else "fails"
    )


def compare(arguments: argparse.Namespace, folder: Path) -> None:
    model, threads = arguments.model, arguments.threads
    pictures = assay.list_pictures(arguments.data)[::2]
    (folder / "samples").mkdir()
    for picture in pictures:
        (folder / "samples" / picture.name).symlink_to(picture.resolve())
    info = assay.build(
        model,
        folder / "fp32.assay",
        recipe=arguments.recipe,
        size=arguments.size,
        backend="cpu",
        threads=threads,
    )
    (folder / "recipe.toml").write_text(info.recipe)
    recipe = folder / "recipe.toml"
    assay.build(
        model,
        folder / "int8.assay",
        recipe=recipe,
        precision="int8",
        samples=folder / "samples",
        threads=threads,
    )
    samples = prepared(info, pictures, folder)
    np.savez(folder / "inputs.npz", allow_pickle=False, **samples[0])
    quantize_by_peers(model, samples, folder)
    for peer in ("onnxruntime", "openvino"):
        assay.build(
            folder / f"{peer}.onnx",
            folder / f"{peer}.assay",
            recipe=recipe,
            backend="cpu+onnxruntime",
            verify=False,
        )

    with ExitStack() as stack:
        entries = {}
        for name in ("fp32", "int8", "onnxruntime", "openvino"):
            files: list[str | Path] = [
                folder / f"{name}.onnx",
                folder / f"{name}.assay",
                folder / "inputs.npz",
                str(threads),
            ]
            entries[name] = contender = Contender(
                "assay" if name in ("fp32", "int8") else name, files, folder
            )
            stack.enter_context(contender.process)
            stack.callback(contender.process.kill)
        start = time.monotonic()
        while time.monotonic() - start < arguments.seconds:
            for contender in entries.values():
                if contender.is_ready:
                    contender.take_turn(0.1)
    cells = [
        f"{median(one.times):.3g} ms, {accuracy(arguments.program, folder / f'{name}.assay', arguments.data)}"
        if one.times
        else "fails"
        for name, one in entries.items()
    ]
    gain = median(entries["fp32"].times) / median(entries["int8"].times)
    print("| Model | Assay FP32 | Assay INT8 | ONNX Runtime INT8 | OpenVINO with NNCF | Our gain |")
    print(f"| {model.stem} | {' | '.join(cells)} | {gain:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("program", "model", "data"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--recipe")
    parser.add_argument("--size", type=int)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=10)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        compare(parser.parse_args(), Path(scratch))
