"""Finds what each tensor is computed from, by watching PyTorch's operators run.

Unlike a trial with other values, this sees through a clamp or a `where` that hides an operand for now.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_OVERWRITING = {"copy_", "fill_", "zero_"}


def _tensors(values: Any) -> Iterator[Tensor]:
    return (one for one in tree_leaves(values) if isinstance(one, Tensor) and one.layout == torch.strided)


def _storage(tensor: Tensor) -> Any:
    return StorageWeakRef(tensor.untyped_storage())


class DataFlow(TorchDispatchMode):
    """Passes labels from operands to results. A label belongs to a storage, so views share it."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self._labels: dict[Any, set[str]] = {}
        self.conditions: set[str] = set()  # The labels of the tensors that Python has branched on.

    def label(self, values: Any, labels: set[str]) -> None:
        for tensor in _tensors(values):
            self._labels.setdefault(_storage(tensor), set()).update(labels)

    def labels_of(self, values: Any) -> set[str]:
        return {label for tensor in _tensors(values) for label in self._labels.get(_storage(tensor), ())}

    def __torch_dispatch__(self, function: Any, _: Any, arguments: Any = (), named: Any = None) -> Any:
        named = named or {}
        schema = getattr(function, "_schema", None)
        name = schema.name.removeprefix("aten::") if schema else ""
        takes_only_shape = name in _OVERWRITING or name.endswith("_like") or name.startswith("new_")
        labels = self.labels_of([arguments[takes_only_shape:], named])
        result = function(*arguments, **named)
        if isinstance(result, bool):
            self.conditions |= labels
        if name in _OVERWRITING and arguments[0].nbytes == arguments[0].untyped_storage().nbytes():
            self._labels.pop(_storage(arguments[0]), None)
        for index, parameter in enumerate(schema.arguments if schema else []):
            if parameter.alias_info and parameter.alias_info.is_write:
                self.label(arguments[index] if index < len(arguments) else named.get(parameter.name), labels)
        self.label(result, labels)
        return result
