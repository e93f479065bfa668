"""Small networks, healthy and faulty. `assay export` imports them too."""

import torch
from torch import nn


class Small(nn.Module):
    def __init__(self, classes=4):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 8, 3), nn.Conv2d(8, 8, 3)
        self.norm, self.drop, self.head = nn.BatchNorm2d(8), nn.Dropout(), nn.Linear(8, classes)

    def features(self, x):
        return self.norm(self.second(self.first(x).relu())).relu().mean((2, 3))

    def forward(self, x):
        return self.head(self.drop(self.features(x)))


class Formula(nn.Module):
    def __init__(self, formula):
        super().__init__()
        self.formula = formula

    def forward(self, a, b):
        return self.formula(a, b)


def from_checkpoint(checkpoint):
    model = Small(checkpoint["config"].classes)
    model.load_state_dict(checkpoint["model_state_dict"], strict=False)
    return model, {"pictures": torch.rand(1, 3, 16, 16)}
