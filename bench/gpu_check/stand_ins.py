"""ResNet-18 and YOLO11n in plain torch, with batch norms folded, to time without their packages."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups)


def silu(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Sequential(conv(inputs, outputs, size, stride, groups), nn.SiLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body = nn.Sequential(*layers)
        self.shortcut = shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


def resnet18(classes: int) -> nn.Module:
    layers = [conv(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    a = 64
    for b in (64, 64, 128, 128, 256, 256, 512, 512):
        body = conv(a, b, 3, b // a), nn.ReLU(inplace=True), conv(b, b, 3)
        layers += [Residual(*body, shortcut=None if a == b else conv(a, b, 1, 2)), nn.ReLU(inplace=True)]
        a = b
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, classes))


def bottleneck(width: int, shrink: int = 2) -> nn.Module:
    return Residual(silu(width, width // shrink, 3), silu(width // shrink, width, 3))


class TwoPaths(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.deep, self.shallow, self.join = silu(width, half), silu(width, half), silu(width, width)
        self.body = nn.Sequential(bottleneck(half, 1), bottleneck(half, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.body(self.deep(x)), self.shallow(x)], 1))


class Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int, half: int, body: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.split, self.join, self.body = silu(inputs, 2 * half), silu(3 * half, outputs), body(half)

    def forward(self, x: Tensor) -> Tensor:
        a, b = self.split(x).chunk(2, 1)
        return self.join(torch.cat([a, b, self.body(b)], 1))


class Pyramid(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.narrow, self.join = silu(256, 128), silu(512, 256)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.narrow(x)]
        for _ in range(3):
            levels.append(nn.functional.max_pool2d(levels[-1], 5, 1, 2))
        return self.join(torch.cat(levels, 1))


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.split, self.join = silu(256, 256), silu(256, 256)
        self.qkv, self.project, self.position = conv(128, 256), conv(128, 128), conv(128, 128, 3, groups=128)
        self.feed_forward = Residual(silu(128, 256), conv(256, 128))

    def forward(self, x: Tensor) -> Tensor:
        a, b = self.split(x).chunk(2, 1)
        q, k, v = self.qkv(b).reshape(len(b), 2, 128, -1).split([32, 32, 64], 2)
        weights = (q.mT @ k * 32**-0.5).softmax(-1)
        b = b + self.project((v @ weights.mT).reshape(b.shape) + self.position(v.reshape(b.shape)))
        return self.join(torch.cat([a, self.feed_forward(b)], 1))


class Head(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        widths = (64, 128, 256)
        self.boxes = nn.ModuleList(
            nn.Sequential(silu(n, 64, 3), silu(64, 64, 3), conv(64, 64)) for n in widths
        )
        self.scores = nn.ModuleList(
            nn.Sequential(
                silu(n, n, 3, groups=n), silu(n, 80), silu(80, 80, 3, groups=80), silu(80, 80), conv(80, 80)
            )
            for n in widths
        )
        self.mean = nn.Conv2d(16, 1, 1, bias=False)
        cells = [
            (x + 0.5, y + 0.5, stride)
            for stride in (8, 16, 32)
            for y in range(size // stride)
            for x in range(size // stride)
        ]
        self.register_buffer("cells", torch.tensor(cells).T.contiguous())

    def forward(self, *levels: Tensor) -> Tensor:
        bins, scores = (
            torch.cat([branch(x).flatten(2) for branch, x in zip(branches, levels, strict=True)], 2)
            for branches in (self.boxes, self.scores)
        )
        before, after = self.mean(bins.unflatten(1, (4, 16)).transpose(1, 2).softmax(1))[:, 0].chunk(2, 1)
        boxes = torch.cat([self.cells[:2] + (after - before) / 2, before + after], 1)
        return torch.cat([boxes * self.cells[2], scores.sigmoid()], 1)


class Yolo11n(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.to_8 = nn.Sequential(
            silu(3, 16, 3, 2),
            silu(16, 32, 3, 2),
            Stage(32, 64, 16, bottleneck),
            silu(64, 64, 3, 2),
            Stage(64, 128, 32, bottleneck),
        )
        self.to_16 = nn.Sequential(silu(128, 128, 3, 2), Stage(128, 128, 64, TwoPaths))
        self.to_32 = nn.Sequential(
            silu(128, 256, 3, 2), Stage(256, 256, 128, TwoPaths), Pyramid(), Attention()
        )
        self.up = nn.Upsample(scale_factor=2)
        self.up_16, self.up_8 = Stage(384, 128, 64, bottleneck), Stage(256, 64, 32, bottleneck)
        self.from_8, self.down_16 = silu(64, 64, 3, 2), Stage(192, 128, 64, bottleneck)
        self.from_16, self.down_32 = silu(128, 128, 3, 2), Stage(384, 256, 128, TwoPaths)
        self.head = Head(size)

    def forward(self, images: Tensor) -> Tensor:
        fine = self.to_8(images)
        middle = self.to_16(fine)
        coarse = self.to_32(middle)
        middle = self.up_16(torch.cat([self.up(coarse), middle], 1))
        fine = self.up_8(torch.cat([self.up(middle), fine], 1))
        middle = self.down_16(torch.cat([self.from_8(fine), middle], 1))
        coarse = self.down_32(torch.cat([self.from_16(middle), coarse], 1))
        return self.head(fine, middle, coarse)
