"""The workloads' networks, other than those of examples/."""

import torch
import torchvision
from policy import ActionPolicy
from torch import Tensor, nn


class RawPixelClassifier(nn.Module):
    """Takes 0-255 RGB in NHWC; scaling, layout and sigmoid are inside the graph."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def forward(self, pixels: Tensor) -> Tensor:
        return self.body((pixels / 255).permute(0, 3, 1, 2)).sigmoid()


class ActionPolicyForNpu(nn.Module):
    """The same policy as an NPU wants it: 4-D NHWC inputs, the learned token fed in."""

    def __init__(self, policy: ActionPolicy) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, a: Tensor, b: Tensor, c: Tensor, history: Tensor, token: Tensor) -> Tensor:
        frames = [self.policy.backbone(f.permute(0, 3, 1, 2)) for f in (a, b, c)]
        return self.policy.decide(torch.stack(frames, 1), history[:, 0], token[:, 0])


class ChunkingPolicy(nn.Module):
    """Like ACT: from a picture and 14 joint positions, a transformer predicts the next 100 actions."""

    def __init__(self) -> None:
        super().__init__()
        stages = list(torchvision.models.resnet18().children())[:-2]
        self.backbone = nn.Sequential(*stages, nn.Conv2d(512, 512, 1))
        self.embed_state = nn.Linear(14, 512)
        self.position = nn.Parameter(torch.randn(1, 301, 512) * 0.02)
        self.queries = nn.Parameter(torch.randn(1, 100, 512))
        layers = [nn.TransformerEncoderLayer(512, 8, 3200, 0.0, batch_first=True) for _ in range(4)]
        self.encoder = nn.Sequential(*layers)
        self.decoder = nn.TransformerDecoderLayer(512, 8, 3200, 0.0, batch_first=True)
        self.head = nn.Linear(512, 14)

    def forward(self, picture: Tensor, state: Tensor) -> Tensor:
        patches = self.backbone(picture).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.embed_state(state)[:, None], patches], 1)
        return self.head(self.decoder(self.queries, self.encoder(tokens + self.position)))


class RecurrentPolicy(nn.Module):
    """A legged robot's controller: an LSTM, whose state the caller carries, and a small actor."""

    def __init__(self, observed: int = 48, width: int = 256, joints: int = 12) -> None:
        super().__init__()
        self.memory = nn.LSTM(observed, width)
        self.actor = nn.Sequential(
            nn.Linear(width, 256), nn.ELU(), nn.Linear(256, 128), nn.ELU(), nn.Linear(128, joints)
        )

    def forward(self, observation: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sequence, state = self.memory(observation.unsqueeze(0), (hidden, cell))
        return self.actor(sequence.squeeze(0)), *state
