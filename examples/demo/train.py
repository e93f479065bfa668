#!/usr/bin/env python3
"""Train the demo's U-Net on generated pictures: train.py OUT_DIR

The network learns to tell discs, squares and triangles from a textured background. Colours are
random, so only the outline gives a class away. Writes shapes.onnx, pictures/ and truth/.
Needs torch, onnx, numpy and pillow; takes a few minutes on one core.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from torch import Tensor, nn

CLASSES = ["background", "disc", "square", "triangle"]
SIDES = {"disc": 64, "square": 4, "triangle": 3}
PALETTE = [0, 0, 0, 230, 80, 60, 70, 190, 90, 70, 120, 240]
WIDTHS = [8, 16, 32, 56]
RADII = (11, 21)
TRAINING_SIDE = 80
SAMPLE_SIZE = (192, 256)  # Height and width, as in recipe.toml.
BATCH = 8

Pixels = NDArray[np.uint8]


def texture(random: np.random.Generator, height: int, width: int, color: NDArray[np.float64]) -> Image.Image:
    """The colour, with soft blotches, stripes and grain."""
    coarse = random.integers(0, 256, (height // 20, width // 20, 3), dtype=np.uint8)
    blotches = np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)) - 128.0
    rows, columns = np.mgrid[:height, :width]
    stripes = np.sin(rows * random.uniform(-0.6, 0.6) + columns * random.uniform(-0.6, 0.6))[..., None]
    pixels = color + 0.2 * blotches + random.uniform(0, 10) * stripes + random.normal(0, 3, blotches.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def generate(random: np.random.Generator, height: int, width: int, tries: int) -> tuple[Pixels, Pixels]:
    """A picture of at most `tries` shapes that do not touch, and the class of each pixel."""
    ground = random.uniform(30, 225, 3)
    picture = texture(random, height, width, ground)
    truth = Image.new("L", picture.size)
    placed: list[tuple[float, float, float]] = []
    for _ in range(tries):
        radius = random.uniform(*RADII)
        x, y = random.uniform(radius, width - radius), random.uniform(radius, height - radius)
        color = random.uniform(0, 255, 3)
        crowded = any(np.hypot(x - u, y - v) < radius + other + 2 for u, v, other in placed)
        if crowded or np.linalg.norm(color - ground) < 90:
            continue
        placed.append((x, y, radius))
        index = int(random.integers(1, len(CLASSES)))
        outline = Image.new("1", picture.size)
        rotation = random.uniform(0, 360)
        ImageDraw.Draw(outline).regular_polygon((x, y, radius), SIDES[CLASSES[index]], rotation, fill=1)
        picture.paste(texture(random, height, width, color), mask=outline)
        truth.paste(index, mask=outline)
    return np.asarray(picture), np.asarray(truth)


def generate_set(random: np.random.Generator, count: int) -> tuple[Tensor, Tensor]:
    pairs = [generate(random, TRAINING_SIDE, TRAINING_SIDE, tries=10) for _ in range(count)]
    pictures, truths = (torch.from_numpy(np.stack(part)) for part in zip(*pairs, strict=True))
    return pictures.permute(0, 3, 1, 2) / 255, truths.long()


def conv_pair(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Halves the picture three times, so height and width must be multiples of 8."""

    def __init__(self) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(conv_pair(a, b) for a, b in pairwise([3, *WIDTHS]))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, stride=2) for a, b in pairwise(WIDTHS[::-1]))
        self.decoders = nn.ModuleList(conv_pair(2 * width, width) for width in WIDTHS[-2::-1])
        self.head = nn.Conv2d(WIDTHS[0], len(CLASSES), 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for encoder in self.encoders[:-1]:
            skips.append(encoder(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.encoders[-1](x)
        for up, decoder, skip in zip(self.ups, self.decoders, reversed(skips), strict=True):
            x = decoder(torch.cat([skip, up(x)], 1))
        return self.head(x)


def train(random: np.random.Generator, steps: int) -> UNet:
    pictures, truths = generate_set(random, 2000)
    model: UNet = UNet().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=1e-2, total_steps=steps, pct_start=0.15)
    # Most pixels are background, which is also the easiest class.
    criterion = nn.CrossEntropyLoss(weight=torch.tensor([0.4, 1, 1, 1]))
    for step in range(1, steps + 1):
        chosen = torch.randint(len(pictures), (BATCH,))
        batch = pictures[chosen][:, torch.randperm(3)].contiguous(memory_format=torch.channels_last)
        loss = criterion(model(batch), truths[chosen])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.4f}", flush=True)
    model.to(memory_format=torch.contiguous_format).eval()
    return model


def print_quality(model: UNet, random: np.random.Generator) -> None:
    pictures, truths = generate_set(random, 100)
    with torch.no_grad():
        predicted = model(pictures).argmax(1)
    for index, name in enumerate(CLASSES):
        found, wanted = predicted == index, truths == index
        print(f"{name}: IoU {(found & wanted).sum() / (found | wanted).sum():.3f} on unseen pictures")


def export(model: UNet, path: Path) -> None:
    axes = {0: "batch", 2: "height", 3: "width"}
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, *SAMPLE_SIZE),),
        path,
        input_names=["input"],
        output_names=["output"],
        dynamic_axes={"input": axes, "output": axes},
        opset_version=17,
        dynamo=False,
    )


def write_samples(random: np.random.Generator, folder: Path) -> None:
    for name in ("pictures", "truth"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number in range(1, 5):
        picture, truth = generate(random, *SAMPLE_SIZE, tries=20)
        Image.fromarray(picture).save(folder / f"pictures/shapes{number}.jpg", quality=95, subsampling=0)
        mask = Image.fromarray(truth)
        mask.putpalette(PALETTE)
        mask.save(folder / f"truth/shapes{number}_mask.png")


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the demo's U-Net on generated pictures.")
    parser.add_argument("folder", type=Path, help="where the model and the sample pictures go")
    parser.add_argument("--steps", type=int, default=1500)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1)  # The order of sums, and so the weights, would depend on the thread count.
    samples, training, validation = np.random.default_rng(0).spawn(3)
    write_samples(samples, arguments.folder)
    model = train(training, arguments.steps)
    print_quality(model, validation)
    export(model, arguments.folder / "shapes.onnx")


if __name__ == "__main__":
    main()
