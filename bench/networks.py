"""The workloads' networks, other than those of examples/."""

import torch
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
