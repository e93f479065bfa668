#!/usr/bin/env python3
"""Export large workloads for gpu-check, with an open batch and no weights: make_hollow.py OUT_DIR NAME ...

The weights are seeded noise, and folding a batch norm only scales each row. So a seed and the rows' factors
restore the model, with the batch-norm statistics that were fitted to it.
"""

import io
import json
import sys
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
import torchvision
from gpu_check.weights import noise
from make_models import settle
from networks import RawPixelClassifier
from torch import Tensor, nn
from unet import UNet

LEAST_ELEMENTS = 4096


def classifier() -> tuple[nn.Module, Tensor]:
    return RawPixelClassifier(torchvision.models.resnet18(num_classes=4)), torch.rand(4, 320, 320, 3) * 255


NETWORKS: dict[str, Callable[[], tuple[nn.Module, Tensor]]] = {
    "classifier": classifier,
    "classifier_fp16": classifier,
    "unet": lambda: (UNet(bilinear=False), torch.rand(2, 3, 128, 128)),
    "unet_bilinear": lambda: (UNet(bilinear=True), torch.rand(2, 3, 128, 128)),
    "resnet50": lambda: (torchvision.models.resnet50(), torch.randn(8, 3, 224, 224)),
    "mobilenet_v3": lambda: (torchvision.models.mobilenet_v3_large(), torch.randn(8, 3, 224, 224)),
}


def seed_weights(network: nn.Module) -> list[Tensor]:
    """Returns the noise, by its seed."""
    seeded: list[Tensor] = []
    for weight in network.parameters():
        if weight.dim() > 1 and weight.numel() >= LEAST_ELEMENTS:
            seeded.append(noise(len(seeded), weight.shape))
            weight.data = seeded[-1] * (weight.data.std() / seeded[-1].std())
    return seeded


def explain(weight: Tensor, seeded: list[Tensor]) -> tuple[int, Tensor] | None:
    rows = weight.float().reshape(len(weight), -1)
    for seed, values in enumerate(seeded):
        if values.shape == weight.shape:
            flat = values.flatten(1)
            factors = (rows * flat).sum(1) / flat.square().sum(1)
            if (rows - flat * factors[:, None]).abs().max() <= 2e-3 * rows.abs().max():
                return seed, factors
    return None


def hollow_out(model: onnx.ModelProto, seeded: list[Tensor], path: Path) -> None:
    listing = []
    offset = 0
    for tensor in model.graph.initializer:
        array = onnx.numpy_helper.to_array(tensor)
        if array.ndim < 2 or not (found := explain(torch.tensor(array), seeded)):
            continue
        seed, factors = found
        rounded = [float(f"{factor:.5g}") for factor in factors.tolist()]
        listing.append({"seed": seed, "shape": array.shape, "type": array.dtype.name, "factors": rounded})
        onnx.external_data_helper.set_external_data(tensor, f"{path.stem}.weights", offset, array.nbytes)
        tensor.ClearField("raw_data")
        offset += array.nbytes
    if len(listing) != len(seeded):
        sys.exit(f"only {len(listing)} of {path.stem}'s {len(seeded)} seeded weights are in its export")
    path.with_suffix(".json").write_text(json.dumps(listing, separators=(",", ":")))
    path.write_bytes(model.SerializeToString())


def export(name: str, path: Path) -> None:
    torch.manual_seed(0)
    network, batch = NETWORKS[name]()
    seeded = seed_weights(network)
    settle(network, batch)
    if name.endswith("_fp16"):
        network, batch = network.half(), batch.half()
    file = io.BytesIO()
    axes = {"input": {0: "batch"}, "output": {0: "batch"}}
    torch.onnx.export(
        network,
        (batch[:1],),
        file,
        input_names=["input"],
        output_names=["output"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(file.getvalue())
    if isinstance(
        network, UNet
    ):  # The graph is the same at any multiple of 16, and tracing this size is slow.
        for value in (*model.graph.input, *model.graph.output):
            *_, height, width = value.type.tensor_type.shape.dim
            height.dim_value, width.dim_value = 640, 960
    hollow_out(model, seeded, path)


if __name__ == "__main__":
    if len(sys.argv) < 3 or set(sys.argv[2:]) - set(NETWORKS):
        sys.exit(f"usage: make_hollow.py OUT_DIR [{' '.join(NETWORKS)}]")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for workload in sys.argv[2:]:
        export(workload, folder / f"{workload}.onnx")
        print("wrote", folder / f"{workload}.onnx")
