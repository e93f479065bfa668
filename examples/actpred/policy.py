"""A transformer policy, and the factory that `assay export` makes it with."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn


class ActionPolicy(nn.Module):
    """Three camera frames and five past 18-value actions predict the next action."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for a, b in pairwise([3, 16, 32, 64, 128]):
            layers += [nn.Conv2d(a, b, 3, stride=2, padding=1), nn.BatchNorm2d(b), nn.ReLU()]
        self.backbone = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 128))
        self.embed_action = nn.Linear(18, 128)
        self.pred_token = nn.Parameter(torch.randn(1, 1, 128) * 0.02)
        self.position = nn.Parameter(torch.randn(1, 9, 128) * 0.02)
        self.encoder = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(128, 4, 256, 0.0, batch_first=True, norm_first=True)
                for _ in range(2)
            )
        )
        self.head = nn.Sequential(
            nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 18)
        )

    def decide(self, frames: Tensor, history: Tensor, token: Tensor) -> Tensor:
        tokens = torch.cat([frames, self.embed_action(history), token], 1)
        return self.head(self.encoder(tokens + self.position)[:, -1])

    def forward(self, images: Tensor, history: Tensor) -> Tensor:
        batch = images.shape[0]
        frames = self.backbone(images.flatten(0, 1)).reshape(batch, 3, 128)
        return self.decide(frames, history, self.pred_token.expand(batch, -1, -1))


def from_checkpoint(checkpoint: dict[str, Any]) -> tuple[nn.Module, dict[str, Tensor]]:
    model, size = ActionPolicy(), checkpoint["config"]["size"]
    model.load_state_dict(checkpoint["model_state_dict"])
    return model, {"images": torch.rand(1, 3, 3, size, size), "action_history": torch.randn(1, 5, 18)}
