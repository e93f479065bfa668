"""Saving many results in one file. `assay eval` reads these files back as labels."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from . import _core
from .errors import InvalidError
from .results import Result

FilePath = str | os.PathLike[str]
_Rows = list[tuple[FilePath, int | None, _core.Result]]


def _gather(results: Iterable[Result] | Result, files: Iterable[FilePath] | None) -> tuple[_Rows, list[str]]:
    """Returns each result with its file and frame, and the labels. It keeps no frame's pixels."""
    names = None if files is None else [files] if isinstance(files, str | os.PathLike) else list(files)
    rows: _Rows = []
    labels: list[str] = []
    for place, result in enumerate([results] if isinstance(results, Result) else results):
        if not isinstance(result, Result):
            raise TypeError(f"only results can be saved, not a {type(result).__name__}")
        if names is not None and place >= len(names):
            raise InvalidError(f"there are more results than the {len(names)} files: give one for each")
        file = result.path if names is None else names[place]
        if file is None:
            raise InvalidError(
                f"result {place} is of a picture in memory: name each picture, with files=[...]"
            )
        if rows and list(result.names.values()) != labels:
            raise InvalidError(f"result {place} has other labels than the first: save each engine's apart")
        labels = list(result.names.values())
        rows.append((file, result.frame, _core.without_tensors(result)))
    if names is not None and len(names) != len(rows):
        raise InvalidError(f"there are {len(rows)} results and {len(names)} files: give one for each")
    return rows, labels


def _refuse_extension(path: FilePath, extension: str, function: str) -> None:
    """`assay eval` tells the formats apart by their extensions."""
    if Path(path).suffix.lower() == extension:
        raise InvalidError(f"'{path}' is named for another format: rename it, or use assay.{function}")


def save_json(
    results: Iterable[Result] | Result, path: FilePath, *, files: Iterable[FilePath] | None = None
) -> None:
    """Writes a COCO data set. `files` names the pictures, where the results have no `path`."""
    _refuse_extension(path, ".csv", "save_csv")
    writer = _core.ResultFileWriter()
    writer.check(path)
    rows, labels = _gather(results, files)
    writer.write(path, _core.format_coco(rows, labels, Path(path).absolute().parent))


def save_csv(
    results: Iterable[Result] | Result, path: FilePath, *, files: Iterable[FilePath] | None = None
) -> None:
    """Writes a table with a row for each box or class. `files` is as for `save_json`."""
    _refuse_extension(path, ".json", "save_json")
    writer = _core.ResultFileWriter()
    writer.check(path)
    rows, _ = _gather(results, files)
    writer.write(path, _core.format_csv(rows, Path(path).absolute().parent))
