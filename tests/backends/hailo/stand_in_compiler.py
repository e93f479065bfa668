"""A stand-in for the `hailo` command of the Dataflow Compiler. Only stand_in_device.cc can run its HEF.

It asks, refuses and warns where users' logs show that the real one does. ASSAY_STAND_IN_COMPILER names a step
and a fault or a circumstance, such as "optimize disconnects 2", where inputs count from 1.
"""

import argparse
import io
import json
import os
import re
import struct
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import assay
import numpy as np
import onnx

CHIPS = {"hailo8": 0, "hailo8l": 3, "hailo15m": 4, "hailo10h": 103}
STEP, FAULT, NUMBER, *_ = [*os.environ.get("ASSAY_STAND_IN_COMPILER", "").split(), "", "", ""]


def fault(name):
    return (sys.argv[1], name) == (STEP, FAULT)


def write_har(path, net, layers, streams, model, mode):
    name = f"{net}/input_layer{NUMBER}"
    if fault("disconnects"):
        layers[name]["output"] = [f"{net}/dead_end"]
    if fault("loses"):
        del layers[name]
    members = {
        f"{net}.fp.hn": b'{"layers": {}}',
        f"{net}.hn": json.dumps({"name": net, "layers": layers}, sort_keys=True).encode(),
        "streams": json.dumps(streams).encode(),
        "model": model,
    }
    with tarfile.open(path, mode) as archive:
        for member, data in members.items():
            info = tarfile.TarInfo(member)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))


def read_har(path):
    with tarfile.open(path) as archive:
        _, network, streams, model = (archive.extractfile(member).read() for member in archive)
    network = json.loads(network)
    return network["name"], network["layers"], json.loads(streams), model


def stream(name, original, value, is_planar):
    shape = [axis.dim_value for axis in value.type.tensor_type.shape.dim]
    assert all(shape)
    frame = [1, 1, *(shape[2:] + shape[1:2] if is_planar else shape[1:])][-3:]
    return {
        "name": name,
        "tensor": value.name,
        "original_names": [original],
        "shape": frame,
        "tensor_shape": shape,
        "is_planar": is_planar,
    }


def makes_planes(graph, node):
    if node.op_type.startswith("Conv") or node.op_type in ("MatMul", "Gemm", "Reshape", "Transpose"):
        return node.op_type.startswith("Conv")
    return any(makes_planes(graph, one) for one in graph.node if set(one.output) & set(node.input))


def require_old_form(model):
    assert model.ir_version <= 8, f"unsupported IR version {model.ir_version}"
    assert [(one.domain, one.version <= 17) for one in model.opset_import] == [("", True)], (
        "unsupported opset"
    )
    for node in model.graph.node:
        attributes = {one.name for one in node.attribute}
        assert not node.op_type.startswith("Conv") or "kernel_shape" in attributes, (
            f"{node.name}: no kernel_shape"
        )
        assert "allowzero" not in attributes, f"{node.name}: allowzero"


def agrees(arguments, question):
    return arguments.y or input(f"{question} (y/n) ").strip() == "y"


def parser(arguments):
    net = "renamed" if fault("renames") else arguments.files[1].stem
    model = onnx.load(arguments.files[1])
    onnx.checker.check_model(model, full_check=True)
    require_old_form(model)
    if fault("recommends") and agrees(arguments, "Parse again, with the recommended end nodes?"):
        arguments.end_node_names = arguments.end_node_names[:-1]
    graph = model.graph
    weights = {one.name for one in graph.initializer if one.data_type == onnx.TensorProto.FLOAT}
    reads = [name for node in graph.node for name in node.input if name in weights]
    assert len(reads) == len(set(reads)), "layers share weights"
    assert arguments.start_node_names == [one.name for one in graph.input]
    formats = dict(one.split("=") for one in arguments.input_format)
    nodes = {node.name: node for node in graph.node}
    inputs = [
        stream(f"{net}/input_layer{number}", one.name, one, formats.get(one.name) == "NCHW")
        for number, one in enumerate(graph.input, 1)
    ]
    outputs = []
    for number, (name, one) in enumerate(zip(arguments.end_node_names, graph.output, strict=True)):
        assert nodes[name].output[0] == one.name
        outputs.append(stream(f"{net}/conv{99 - number}", name, one, makes_planes(graph, nodes[name])))

    layers = {f"{net}/body": {"type": "conv", "output": [one["name"] for one in outputs]}}
    layers |= {one["name"]: {"type": "input_layer", "output": [f"{net}/body"]} for one in inputs}
    for number, one in enumerate(outputs, 1):
        end = f"{net}/output_layer{number}"
        layers[one["name"]] = {"type": "conv", "output": [end], "original_names": one["original_names"]}
        layers[end] = {"type": "output_layer", "output": []}
    streams = {"inputs": inputs, "outputs": outputs, "script": ""}
    is_head = len(outputs) > 1 and all(nodes[name].op_type == "Conv" for name in arguments.end_node_names)
    if is_head and agrees(arguments, "Add an NMS postprocess command to the model script?"):
        streams["script"] = "nms_postprocess()"
    write_har(arguments.har_path, net, layers, streams, model.SerializeToString(), "w")


def optimize(arguments):
    net, layers, streams, model = read_har(arguments.files[0])
    if arguments.model_script:
        streams["script"] = arguments.model_script.read_text()
    assert "nms_postprocess(" not in streams["script"], "the NMS command has no configuration"
    arrays = np.load(arguments.calib_set_path)
    assert set(arrays) == {one["name"] for one in streams["inputs"]}
    size = re.search(r"^[^#\n]*calibset_size=(\d+)", streams["script"], re.MULTILINE)
    used = int(size[1]) if size else 64
    print(f"Using dataset with {used} entries for calibration")
    values = {}
    for one in streams["inputs"]:
        array = arrays[one["name"]]
        assert list(array.shape[1:]) == one["shape"]
        array = np.moveaxis(array, 3, 1) if one["is_planar"] else array
        values[one["tensor"]] = array[:used].reshape(-1, *one["tensor_shape"][1:])
    reasons = ["there's less data than the recommended amount (1024)"] * (len(array) < 1024)
    reasons += ["there's no available GPU"] * fault("has_no_gpu")
    if reasons:
        because = ", and ".join(reasons)
        print(f"\x1b[33m[warning]\x1b[0m Reducing optimization level to 0 because {because}\x1b[0m")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.onnx").write_bytes(model)
        assay.build(f"{folder}/a.onnx", f"{folder}/a.assay", backend="onnxruntime", verify=False)
        values |= assay.Engine(f"{folder}/a.assay")(values)
    for one in streams["inputs"] + streams["outputs"]:
        low, high = min(0, float(values[one["tensor"]].min())), max(0, float(values[one["tensor"]].max()))
        one["scales"] = [(high - low) / 255]
        one["zero"] = round(-low / one["scales"][0])
    for one in streams["outputs"] if fault("scales_each_feature") else []:
        one["scales"] = [one["scales"][0] * (1 + feature / 100) for feature in range(one["shape"][2])]
    for name, scale in {"widens": 18571.7, "narrows": 1e-6}.items():
        if fault(name):
            streams["inputs"][int(NUMBER) - 1]["scales"] = [scale]
    write_har(arguments.output_har_path, net, layers, streams, model, "w:gz")


def compiler(arguments):
    net, _, streams, model = read_har(arguments.files[0])
    if fault("needs_effort") and "performance_param(" not in streams["script"]:
        sys.exit("Mapping Failed: the network does not fit")
    chip = CHIPS[NUMBER if fault("targets") else arguments.hw_arch]
    header = bytes([8, chip] if chip else []) + bytes([16, 1])
    message = bytes([10, len(header)]) + header + json.dumps(streams).encode() + b"\n"
    start = b"\x01HEF" + struct.pack(">II8xQ16x", 2, len(message), len(model))
    (arguments.output_dir / f"{net}.hef").write_bytes(start + message + model)


if __name__ == "__main__":
    words = argparse.ArgumentParser(allow_abbrev=False)
    words.add_argument("step", choices=["parser", "optimize", "compiler"])
    words.add_argument("files", type=Path, nargs="+")
    words.add_argument("--hw-arch", choices=CHIPS, required=True)
    for flag in ("-y", "--disable-onnx-simplifier"):
        words.add_argument(flag, action="store_true")
    for flag in ("--start-node-names", "--end-node-names", "--input-format"):
        words.add_argument(flag, nargs="+", default=[])
    for flag in ("--har-path", "--calib-set-path", "--output-har-path", "--output-dir", "--model-script"):
        words.add_argument(flag, type=Path)
    given = words.parse_args()
    print(f"the stand-in's {given.step} starts", flush=True)
    if fault("fails"):
        sys.exit("UnsupportedModelError: the stand-in gives up")
    if fault("hangs"):
        child = subprocess.Popen(["sleep", "600"])
        Path("child.pid").write_text(str(child.pid))
        child.wait()
    if not fault("idles"):
        globals()[given.step](given)
