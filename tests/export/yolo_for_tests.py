"""A trained YOLO11n as a checkpoint."""

import os
import sys

import onnx
import torch


def yolo_checkpoint(trained, path):
    """Ultralytics' own file, with the fused weights of an export behind batch norms that change nothing."""
    os.environ.setdefault("YOLO_CONFIG_DIR", sys.prefix)
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel("yolo11n.yaml", verbose=False).eval()
    model.model[9].cv1.act = torch.nn.Identity()  # As in that export.
    state = model.state_dict()
    for tensor in onnx.load(trained).graph.initializer:
        name = tensor.name if tensor.name in state else tensor.name.replace("conv.bias", "bn.bias")
        state[name].copy_(torch.tensor(onnx.numpy_helper.to_array(tensor)))
    for name, value in state.items():
        if name.endswith(("running_mean", "running_var")):
            value.fill_(0 if name.endswith("mean") else 1 - 1e-3)
    torch.save({"model": model, "train_args": {"task": "detect", "imgsz": 640}}, path)
