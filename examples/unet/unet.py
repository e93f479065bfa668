"""U-Net: four levels down and up again, with a logit for each class at each pixel."""

import torch
from torch import Tensor, nn


def conv_pair(inputs: int, outputs: int, middle: int | None = None) -> nn.Sequential:
    middle = middle or outputs
    layers: list[nn.Module] = []
    for a, b in ((inputs, middle), (middle, outputs)):
        layers += [nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """`width` channels at the top, and 16 times as many at the bottom. One class means foreground."""

    def __init__(self, classes: int = 1, width: int = 64, bilinear: bool = False) -> None:
        super().__init__()
        widths = [width << level for level in range(4)]
        bottom = widths[-1] * (1 if bilinear else 2)
        self.encoders = nn.ModuleList(
            conv_pair(a, b) for a, b in zip([3, *widths], [*widths, bottom], strict=True)
        )
        self.ups, self.decoders = nn.ModuleList(), nn.ModuleList()
        for own in reversed(widths):
            if bilinear:
                self.ups.append(nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True))
                self.decoders.append(conv_pair(2 * own, max(own // 2, width), own))
            else:
                self.ups.append(nn.ConvTranspose2d(2 * own, own, 2, stride=2))
                self.decoders.append(conv_pair(2 * own, own))
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for encoder in self.encoders[:-1]:
            skips.append(encoder(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.encoders[-1](x)
        for up, decoder, skip in zip(self.ups, self.decoders, reversed(skips), strict=True):
            x = up(x)
            # Pooling drops the last row or column of an odd size.
            rows, columns = skip.shape[2] - x.shape[2], skip.shape[3] - x.shape[3]
            x = nn.functional.pad(x, [columns // 2, columns - columns // 2, rows // 2, rows - rows // 2])
            x = decoder(torch.cat([skip, x], 1))
        return self.head(x)
