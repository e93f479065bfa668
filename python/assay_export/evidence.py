"""Writes the files beside an exported model that Assay's FinishExport checks the model against.

proof.npz    all of PyTorch's inputs and outputs, and the training transform's results
record.npz   the part of proof.npz that is stored in the model: a few megabytes, none of it the user's data
recipe.toml  the recipe, if the model has its own
"""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import runs
from .errors import Refusal, require
from .job import Job
from .toml import to_toml

_RECORD_BYTES = 2 << 20
Arrays = dict[str, NDArray[Any]]


def _arrays_of(index: int, run: runs.Run) -> Arrays:
    sides = {"in": run.inputs, "out": run.answers}
    return {
        f"run{index}/{side}/{name}": value.numpy()
        for side, named in sides.items()
        for name, value in named.items()
    }


def _packed(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def write_evidence(job: Job, recorded: Sequence[runs.Run], folder: Path) -> None:
    proof: dict[str, Any] = {}
    record: Arrays = {}
    for index, run in enumerate(recorded):
        proof |= _arrays_of(index, run)
        if index == 0 or (index == 1 and not run.is_private and 3 * len(_packed(record)) < _RECORD_BYTES):
            record |= _arrays_of(index, run)
    if job.transform is not None:
        require("PIL")
        from .transforms import apply_transform

        for index, (picture, prepared) in enumerate(apply_transform(job.transform, job.pictures)):
            pair: Arrays = {f"transform{index}/picture": picture, f"transform{index}/prepared": prepared}
            proof |= pair
            record |= pair if index == 0 else {}
    elif job.pictures is not None:
        raise Refusal(
            "pictures are for comparing the recipe with a transform, but no transform was given"
            ": give one, or leave them out"
        )
    np.savez(folder / "proof.npz", **proof)
    (folder / "record.npz").write_bytes(_packed(record))
    if job.recipe is not None:
        (folder / "recipe.toml").write_text(to_toml(job.recipe), encoding="utf-8")
