#!/usr/bin/env python3
"""Train a U-Net on pictures and their `_mask` files."""

import argparse
import sys
from pathlib import Path
from statistics import mean

import torch
from masks import Pairs, classes_of, dice
from torch import Tensor, nn
from torch.utils.data import DataLoader, random_split
from tqdm import tqdm
from unet import UNet


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("data", type=Path, help="a folder with the pictures and masks, at any depth")
    parser.add_argument("-e", "--epochs", type=int, default=5, help="passes over the data")
    parser.add_argument("-b", "--batch-size", type=int, default=1, help="pictures in a step")
    parser.add_argument("-l", "--learning-rate", type=float, default=1e-4, help="at the start")
    parser.add_argument("-f", "--load", type=Path, help="a checkpoint or a state dict to resume from")
    parser.add_argument("-s", "--scale", type=float, default=0.5, help="of the pictures")
    parser.add_argument("-v", "--validation", type=float, default=10, help="percent held out")
    parser.add_argument("-c", "--classes", type=int, default=1, help="1, or all with the background")
    parser.add_argument("-w", "--width", type=int, default=64, help="channels at the top level")
    parser.add_argument("--bilinear", action="store_true", help="upsample without weights")
    parser.add_argument("--recolor", action="store_true", help="vary the foreground's colours")
    parser.add_argument("-o", "--output", type=Path, default=Path("checkpoints"), help="their folder")
    arguments = parser.parse_args()
    if not 0 <= arguments.validation < 100:
        parser.error("-v must be from 0 to below 100")
    return arguments


def loss_of(logits: Tensor, masks: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return nn.functional.binary_cross_entropy_with_logits(logits[:, 0], masks.float())
    return nn.functional.cross_entropy(logits, masks)


def recolored(pictures: Tensor, masks: Tensor) -> Tensor:
    """Paints the foreground lighter or darker, so that a few objects' colours are not all that is learnt."""
    count = len(pictures)
    strength = (torch.rand(count, 1, 1, 1) * 2.6 - 0.6 + torch.randn(count, 3, 1, 1) * 0.15).exp()
    return torch.where(masks[:, None] > 0, 1 - (1 - pictures) ** strength, pictures)


def train(arguments: argparse.Namespace) -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    pairs = Pairs(arguments.data, arguments.scale, arguments.classes)
    held = min(max(round(len(pairs) * arguments.validation / 100), arguments.validation > 0), len(pairs) - 1)
    training, validation = random_split(pairs, [len(pairs) - held, held])

    config = {"classes": arguments.classes, "width": arguments.width, "bilinear": arguments.bilinear}
    saved = torch.load(arguments.load, map_location="cpu", weights_only=True) if arguments.load else {}
    config = saved.get("config", config)
    model = UNet(**config).to(device, memory_format=torch.channels_last)
    pairs.classes = config["classes"]
    if saved:
        model.load_state_dict(saved.get("model_state_dict", saved))
    optimizer = torch.optim.RMSprop(
        model.parameters(), arguments.learning_rate, momentum=0.9, weight_decay=1e-8
    )
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "max", patience=2)
    arguments.output.mkdir(parents=True, exist_ok=True)

    first = saved.get("epoch", 0) + 1
    for epoch in range(first, first + arguments.epochs):
        model.train()
        progress = tqdm(
            DataLoader(training, arguments.batch_size, shuffle=True), f"epoch {epoch}", leave=False
        )
        for pictures, masks in progress:
            if arguments.recolor:
                pictures = recolored(pictures, masks)
            loss = loss_of(model(pictures.to(device)), masks.to(device))
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_value_(model.parameters(), 0.1)
            optimizer.step()
            progress.set_postfix(loss=f"{loss.item():.3f}")

        model.eval()
        with torch.no_grad():
            scored = DataLoader(validation or training)
            score = mean(dice(classes_of(model(picture.to(device))).cpu(), mask) for picture, mask in scored)
        plateau.step(score)
        path = arguments.output / f"epoch{epoch}.pth"
        torch.save(
            {"config": config, "size": pairs.size, "epoch": epoch, "model_state_dict": model.state_dict()},
            path,
        )
        print(
            f"epoch {epoch}: Dice {score:.4f} on {len(scored)} {'held-out' if held else 'training'} "
            f"pictures; wrote {path}"
        )


if __name__ == "__main__":
    try:
        train(parse())
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
