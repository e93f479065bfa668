"""Pictures with their `_mask` files, and the Dice score."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor


def prepare(picture: Image.Image, size: tuple[int, int]) -> Tensor:
    """What the `unet` recipe does. `size` is the height and the width."""
    resized = picture.convert("RGB").resize(size[::-1], Image.Resampling.BICUBIC)
    return torch.from_numpy(np.array(resized)).permute(2, 0, 1) / 255


def find_pairs(folder: Path) -> list[tuple[Path, Path]]:
    """Each picture in or below the folder, with the NAME_mask file that is anywhere there."""
    kinds = Image.registered_extensions()
    files = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in kinds)
    masks = {path.stem.removesuffix("_mask"): path for path in files if path.stem.endswith("_mask")}
    pictures = [path for path in files if not path.stem.endswith("_mask")]
    if not pictures:
        raise ValueError(f"there are no pictures in '{folder}'")
    if lonely := [path for path in pictures if path.stem not in masks]:
        raise ValueError(f"'{lonely[0]}' has no file named {lonely[0].stem}_mask")
    return [(path, masks[path.stem]) for path in pictures]


def read_mask(path: Path, classes: int) -> Image.Image:
    """Class indices. With one class, any value but 0 is foreground."""
    mask = np.array(ImageOps.exif_transpose(Image.open(path)))
    mask = mask[..., :3].max(2) if mask.ndim == 3 else mask
    if classes == 1 or (classes == 2 and mask.max() == 255):
        mask = mask > 0
    elif mask.max() >= classes:
        raise ValueError(f"'{path}' holds the class {mask.max()}, but there are only {classes}")
    return Image.fromarray(mask.astype(np.uint8))


@lru_cache(maxsize=64)  # For a small set and a narrow network, decoding takes longer than training.
def read_pair(
    picture_path: Path, mask_path: Path, size: tuple[int, int], classes: int
) -> tuple[Tensor, Tensor]:
    picture, mask = ImageOps.exif_transpose(Image.open(picture_path)), read_mask(mask_path, classes)
    if picture.size != mask.size:
        raise ValueError(f"'{picture_path}' is {picture.size}, but its mask is {mask.size}")
    mask = mask.resize(size[::-1], Image.Resampling.NEAREST)
    return prepare(picture, size), torch.from_numpy(np.array(mask)).long()


class Pairs(torch.utils.data.Dataset):
    """All at the first picture's size, times `scale`."""

    def __init__(self, folder: Path, scale: float, classes: int) -> None:
        self.pairs, self.classes = find_pairs(folder), classes
        width, height = ImageOps.exif_transpose(Image.open(self.pairs[0][0])).size
        self.size = int(height * scale), int(width * scale)
        if min(self.size) < 32:
            raise ValueError(
                f"at a scale of {scale} the pictures are {self.size}, and four levels need 32 pixels"
            )

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        return read_pair(*self.pairs[index], self.size, self.classes)


def classes_of(logits: Tensor) -> Tensor:
    return (logits[:, 0] > 0).long() if logits.shape[1] == 1 else logits.argmax(1)


def dice(found: Tensor, truth: Tensor) -> float:
    """Of one picture: the mean over the foreground classes that either side has."""
    present = [index for index in torch.cat([found.unique(), truth.unique()]).unique() if index > 0]
    scores = [
        2 * ((found == i) & (truth == i)).sum() / ((found == i).sum() + (truth == i).sum()) for i in present
    ]
    return float(sum(scores) / len(scores)) if scores else 1.0
