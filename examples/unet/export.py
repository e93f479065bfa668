#!/usr/bin/env python3
"""Export a checkpoint of train.py, and prove that the `unet` recipe prepares pictures as training did."""

import argparse
from functools import partial

import assay
import torch
from masks import prepare
from unet import UNet

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("checkpoint")
parser.add_argument("onnx")
arguments = parser.parse_args()

checkpoint = torch.load(arguments.checkpoint, map_location="cpu", weights_only=True)
model, size = UNet(**checkpoint["config"]), checkpoint["size"]
model.load_state_dict(checkpoint["model_state_dict"])
assay.export(
    model, torch.rand(1, 3, *size), arguments.onnx, recipe="unet", transform=partial(prepare, size=size)
)
print("wrote", arguments.onnx)
