#!/usr/bin/env python3
"""Dice at the pictures' own size, of a checkpoint in PyTorch and of its engine."""

import argparse
from pathlib import Path

import assay
import numpy as np
import torch
from masks import classes_of, dice, find_pairs, prepare, read_mask
from PIL import Image, ImageOps
from unet import UNet

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("checkpoint")
parser.add_argument("engine")
parser.add_argument("data", type=Path)
arguments = parser.parse_args()

checkpoint = torch.load(arguments.checkpoint, map_location="cpu", weights_only=True)
model = UNet(**checkpoint["config"]).eval().requires_grad_(False)
model.load_state_dict(checkpoint["model_state_dict"])
engine = assay.Engine(arguments.engine)

scores = []
for picture, mask in find_pairs(arguments.data):
    truth = torch.from_numpy(np.array(read_mask(mask, checkpoint["config"]["classes"])))
    logits = model(prepare(ImageOps.exif_transpose(Image.open(picture)), checkpoint["size"])[None])
    theirs = classes_of(torch.nn.functional.interpolate(logits, truth.shape, mode="bilinear"))[0]
    scores.append((dice(theirs, truth), dice(torch.from_numpy(engine(picture).mask), truth)))
print("Dice: PyTorch {:.5f}, engine {:.5f}".format(*np.mean(scores, axis=0)))
