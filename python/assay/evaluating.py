"""Scoring an engine on labelled data."""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path

from . import _core
from ._options import AnyPath, as_path, as_tiling
from .engine import Engine
from .errors import InvalidError
from .evaluation import Evaluation


def evaluate(
    engine: Engine | AnyPath,
    data: AnyPath,
    *,
    against: Engine | AnyPath | None = None,
    report: AnyPath | None = None,
    compare: bool = False,
    min: Mapping[str, float] | None = None,
    max: Mapping[str, float] | None = None,
    confidence: float | None = None,
    tile: bool | int = False,
    tile_overlap: float = 0.25,
    threads: int = 0,
    python: AnyPath | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Evaluation:
    """Scores an engine on a data set, as `assay eval` does. Each option is the flag of the same name.

    A limit in `min` or `max` that is not met does not raise, but makes `passed` false. `tile` is True, or a
    tile's longer side. `threads` is for engines that are given as paths. `progress` is called with the
    pictures or episodes that are done, and their total.
    """
    data = as_path("the data set", data, ": give its folder, its data.yaml, or COCO's JSON")
    if not isinstance(confidence, Real | None):
        raise TypeError(f"confidence must be a number from 0 to 1, not {confidence!r}")
    if confidence is not None and not 0 <= confidence <= 1:
        raise InvalidError(f"confidence must be from 0 to 1, not {confidence}")
    tiling = as_tiling(tile, tile_overlap)
    limits = _limits("min", min) + _limits("max", max)
    own = _loaded("the engine", engine, threads)
    other = None if against is None else _loaded("against", against, threads or own.threads)
    name, other_name = _names(_file_of(own), _file_of(other or own))
    text = _core.evaluate(
        engine=(own._native, name),
        data_set=data,
        against=(other._native, other_name) if other else None,
        source=_file_of(own) if compare else None,
        report="" if report is None else as_path("the report", report),
        limits=limits,
        confidence=confidence,
        tiling=tiling,
        python=os.fspath(python or sys.executable),
        progress=progress,
    )
    evaluation = Evaluation.from_dict(json.loads(text))
    for message in evaluation.warnings:
        warnings.warn(message, stacklevel=2)
    return evaluation


def _limits(option: str, given: Mapping[str, float] | None) -> list[tuple[str, float, bool]]:
    if not isinstance(given, Mapping | None) or not all(
        isinstance(one, Real) for one in (given or {}).values()
    ):
        raise TypeError(f"{option} must map metrics to numbers, such as {{'top1': 0.7}}, not {given!r}")
    return [(metric, float(value), option == "min") for metric, value in (given or {}).items()]


def _loaded(what: str, engine: Engine | AnyPath, threads: int) -> Engine:
    if isinstance(engine, Engine):
        return engine
    return Engine(as_path(what, engine, ", unless it is an assay.Engine"), threads=threads)


def _file_of(engine: Engine) -> Path:
    return Path(engine._reload.args[0])


def _names(own: Path, other: Path) -> list[str]:
    """Returns the files' names, or their paths if only those differ."""
    names = [own, other] if own != other and own.name == other.name else [own.name, other.name]
    return [os.fsencode(name).decode(errors="replace") for name in names]
