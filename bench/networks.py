"""The workloads' own networks, which need only torch."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def conv_pair(inputs: int, outputs: int, middle: int | None = None) -> nn.Sequential:
    middle = middle or outputs
    layers: list[nn.Module] = []
    for a, b in ((inputs, middle), (middle, outputs)):
        layers += [nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Four levels, 64 to 1024 channels, one logit per pixel."""

    def __init__(self, bilinear: bool) -> None:
        super().__init__()
        widths = [64, 128, 256, 512]
        self.encoders = nn.ModuleList(
            conv_pair(a, b) for a, b in zip([3, *widths], [*widths, 512 if bilinear else 1024], strict=True)
        )
        self.ups, self.decoders = nn.ModuleList(), nn.ModuleList()
        for width in reversed(widths):
            if bilinear:
                self.ups.append(nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True))
                self.decoders.append(conv_pair(2 * width, max(width // 2, 64), width))
            else:
                self.ups.append(nn.ConvTranspose2d(2 * width, width, 2, stride=2))
                self.decoders.append(conv_pair(2 * width, width))
        self.head = nn.Conv2d(64, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for encoder in self.encoders[:-1]:
            skips.append(encoder(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.encoders[-1](x)
        for up, decoder, skip in zip(self.ups, self.decoders, reversed(skips), strict=True):
            x = up(x)
            rows, columns = skip.shape[2] - x.shape[2], skip.shape[3] - x.shape[3]
            x = nn.functional.pad(x, [columns // 2, columns - columns // 2, rows // 2, rows - rows // 2])
            x = decoder(torch.cat([skip, x], 1))
        return self.head(x)


class RawPixelClassifier(nn.Module):
    """Takes 0-255 RGB in NHWC; scaling, layout and sigmoid are inside the graph."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def forward(self, pixels: Tensor) -> Tensor:
        return self.body((pixels / 255).permute(0, 3, 1, 2)).sigmoid()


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


class ActionPolicyForNpu(nn.Module):
    """The same policy as an NPU wants it: 4-D NHWC inputs, the learned token fed in."""

    def __init__(self, policy: ActionPolicy) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, a: Tensor, b: Tensor, c: Tensor, history: Tensor, token: Tensor) -> Tensor:
        frames = [self.policy.backbone(f.permute(0, 3, 1, 2)) for f in (a, b, c)]
        return self.policy.decide(torch.stack(frames, 1), history[:, 0], token[:, 0])
