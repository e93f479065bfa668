"""Converts keyword arguments to the native module's options."""

from __future__ import annotations

import json
import os
import reprlib
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from assay_export.toml import to_toml

from . import _core
from ._arrays import to_dense
from .errors import CheckError, InvalidError

AnyPath = str | os.PathLike[str]


class ModelOptions(TypedDict, total=False):
    """Each is the flag of the same name in docs/commands.md. None is the same as leaving it out."""

    recipe: AnyPath | Mapping[str, Any] | None
    labels: AnyPath | Sequence[str] | Mapping[Any, str] | None
    dynamic: bool
    allow: str | Sequence[str]
    require: str | Sequence[str]
    threads: int
    progress: Callable[[str], object] | None


class CheckpointOptions(TypedDict, total=False):
    model_class: str
    model_args: Mapping[str, Any] | Sequence[Any]
    factory: str
    strip_prefix: str
    inputs: Mapping[str, Sequence[int]]
    output_names: str | Sequence[str] | None
    opset: int | None
    python: AnyPath


class GateOptions(ModelOptions, total=False):
    size: int | Sequence[int] | Sequence[Sequence[int]] | None
    backend: str
    precision: str
    batch: int | Sequence[int] | None
    shapes: Mapping[str, Sequence[int]]
    samples: AnyPath | Mapping[str, Any] | None
    report: AnyPath | None
    max_drop: float | None
    all_int8: bool
    symmetric: bool
    keep_float: str | Sequence[str]
    hw_arch: str


class BuildOptions(GateOptions, CheckpointOptions, total=False):
    verify: bool
    force: bool
    workspace: int
    save_plan: AnyPath | None
    save_onnx: AnyPath | None
    onnx: AnyPath | None
    prepare_only: AnyPath | None
    hef: AnyPath | None
    model_script: AnyPath | None
    compiler_timeout: float


class ExportOptions(ModelOptions, CheckpointOptions, total=False):
    size: int | Sequence[int] | None


def repeated(name: str, value: Any, count: int) -> tuple[int, ...]:
    numbers = [value] * count if isinstance(value, int | np.integer) else value
    if isinstance(numbers, str) or len(numbers) != count:
        raise InvalidError(f"{name} must be one whole number, or {count}, not {value!r}")
    return tuple(map(int, numbers))


def _sizes(value: Any) -> list[tuple[int, ...]]:
    """A list of two numbers is one height and width. A list that holds pairs is several sizes."""
    if isinstance(value, int | np.integer | str) or all(np.ndim(item) == 0 for item in value):
        return [repeated("size", value, 2)]
    return [repeated("each size", item, 2) for item in value]


def listed(value: str | Sequence[str]) -> list[str]:
    return value.split(",") if isinstance(value, str) else list(value)


def _labels(given: Any) -> str:
    if isinstance(given, set | frozenset):
        raise InvalidError("labels cannot be a set, which has no order: give a list")
    pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
    names = {str(index): str(label) for index, label in pairs}
    if names.keys() != set(map(str, range(len(names)))):
        raise InvalidError("a dictionary of labels must have the class indices as keys, from 0, with no gap")
    if any("\n" in label or "\r" in label for label in names.values()):
        raise InvalidError("a label cannot hold a line break: replace it with a space")
    return json.dumps(names, ensure_ascii=False) if names else ""


def as_tiling(tile: bool | int, overlap: float) -> tuple[int, float] | None:
    """Returns a tile's longer side, which is 0 for the network's own, and the overlap."""
    if not isinstance(tile, Integral | None):
        raise TypeError(f"tile must be True, or a tile's longer side in pixels, not {tile!r}")
    return (0 if tile is True else int(tile), overlap) if tile else None


def as_path(what: str, value: Any, advice: str = "") -> AnyPath:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{what} must be a file's path, not a {type(value).__name__}{advice}")
    return value


def _as_file(name: str, value: Any, folder: Path) -> Any:
    """Returns a path for the native code to read. A value that is in memory is first saved in `folder`."""
    if isinstance(value, str | os.PathLike):
        return value
    if name == "samples":
        arrays: dict[str, Any] = {key: to_dense(key, array) for key, array in value.items()}
        np.savez(folder / "samples.npz", **arrays)
        return folder / "samples.npz"
    (folder / name).write_text(to_toml(value) if name == "recipe" else _labels(value), encoding="utf-8")
    return folder / name


def _set(options: _core.BuildOptions, name: str, value: Any) -> None:
    if name == "recipe":
        options.set_recipe(value)
    elif name == "size":
        first, *others = _sizes(value)
        options.set_size(*first)
        for other in others:
            options.add_size(*other)
    elif name == "batch":
        options.set_batch(*repeated(name, value, 3))
    else:
        spellings: dict[str, Callable[[Any], Any]] = {
            "allow": listed,
            "require": listed,
            "keep_float": listed,
            "output_names": listed,
            "model_args": json.dumps,
            "python": os.fspath,
            "inputs": lambda shapes: [f"{key}={'x'.join(map(str, shape))}" for key, shape in shapes.items()],
        }
        target = next(one for one in (options, options.checkpoint, options.hailo) if hasattr(one, name))
        setattr(target, name, spellings[name](value) if name in spellings else value)


@contextmanager
def native_options(given: Mapping[str, Any], known: Any) -> Iterator[_core.BuildOptions]:
    options = _core.BuildOptions()
    options.checkpoint.python = sys.executable
    with tempfile.TemporaryDirectory(prefix="assay-") as folder:
        for name, value in given.items():
            if name not in known.__annotations__:
                raise TypeError(f"there is no option '{name}', only {', '.join(known.__annotations__)}")
            if value is None or name == "progress":
                continue
            try:
                if name == "size" and known is ExportOptions and len(_sizes(value)) > 1:
                    raise InvalidError("a model is exported at one size: give the others to build")
                _set(
                    options,
                    name,
                    _as_file(name, value, Path(folder)) if name in ("recipe", "labels", "samples") else value,
                )
            except (TypeError, AttributeError) as error:
                wanted = known.__annotations__[name].__forward_arg__.replace("AnyPath", "Path")
                raise TypeError(
                    f"the option '{name}' cannot be {reprlib.repr(value)}: give {wanted}"
                ) from error
        yield options


def require_passed(verdict: _core.Verdict, what: str) -> None:
    """Raises CheckError if a check failed, and issues a Python warning for each check that warned."""
    for check in verdict.checks:
        if check.status == "warn":
            warnings.warn(f"{check.name}: {check.message}", stacklevel=3)
    if failures := [f"{check.name}: {check.message}" for check in verdict.checks if check.status == "fail"]:
        error = CheckError("\n".join([f"no {what} written:", *failures]))
        error.verdict = verdict
        raise error
