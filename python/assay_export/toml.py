"""Converts a recipe from a dictionary to TOML."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any


def _literal(value: Any) -> str:
    if hasattr(value, "tolist"):  # An array or a tensor.
        value = value.tolist()
    if isinstance(value, Mapping):
        return (
            "{" + ", ".join(f"{_literal(str(key))} = {_literal(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if isinstance(value, os.PathLike):
        value = os.path.abspath(value)  # noqa: PTH100
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, str | int):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    raise TypeError(f"a recipe cannot hold {value!r}: give text, numbers, lists or dictionaries")


def to_toml(recipe: Mapping[str, Any]) -> str:
    return "".join(f"{_literal(key)} = {_literal(value)}\n" for key, value in recipe.items())
