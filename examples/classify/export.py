#!/usr/bin/env python3
"""Export timm's pretrained ResNet-18, wrapped to take raw NHWC pixels and to give probabilities."""

import argparse

import assay
import timm
import torch
from timm.data import ImageNetInfo
from torch import Tensor, nn


class RawPixels(nn.Module):
    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.register_buffer("mean", torch.tensor(body.pretrained_cfg["mean"]) * 255)
        self.register_buffer("std", torch.tensor(body.pretrained_cfg["std"]) * 255)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.body(((pixels - self.mean) / self.std).permute(0, 3, 1, 2)).softmax(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("onnx")
    onnx = parser.parse_args().onnx
    model = RawPixels(timm.create_model("resnet18.a1_in1k", pretrained=True))
    labels = ImageNetInfo().label_descriptions()
    assay.export(model, torch.rand(1, 320, 320, 3) * 255, onnx, recipe="raw-nhwc", labels=labels)
    print("wrote", onnx)
