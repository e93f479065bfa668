"""Reads, replaces and restores the tensors that a module keeps beside its parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Slot:
    """Where a module keeps a buffer, or a tensor as a plain attribute."""

    name: str  # With its submodules, such as "memory.hidden".
    owner: nn.Module
    attribute: str

    def get(self) -> Any:
        return getattr(self.owner, self.attribute)

    def set(self, value: Tensor | None) -> None:
        # Not setattr: torch.export would take that for a change that the exported model must make too.
        holder = self.owner._buffers if self.attribute in self.owner._buffers else vars(self.owner)
        holder[self.attribute] = value


def _is_dense(value: Any) -> bool:
    return isinstance(value, Tensor) and value.layout == torch.strided and not value.is_quantized


def slots_of(model: nn.Module) -> list[Slot]:
    """Returns the slots that hold a dense tensor, and the buffers that are still None."""
    slots = []
    for path, module in model.named_modules():
        buffers = [name for name, value in module._buffers.items() if value is None or _is_dense(value)]
        attributes = [name for name, value in vars(module).items() if _is_dense(value)]
        slots += [Slot(f"{path}.{name}" if path else name, module, name) for name in buffers + attributes]
    return slots


def is_same(first: Any, second: Any) -> bool:
    """Whether two slots' contents are equal. NaN equals NaN."""
    if not isinstance(first, Tensor) or not isinstance(second, Tensor):
        return first is second
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    return bool(((first == second) | ((first != first) & (second != second))).all())


def copy_of(value: Any) -> Any:
    return value.detach().clone() if isinstance(value, Tensor) else value


def _version(value: Any) -> int:
    return int(value._version) if isinstance(value, Tensor) and not value.is_inference() else 0


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, int | float | str | tuple)


class Snapshot:
    """What a module's slots hold at one moment."""

    def __init__(self, model: nn.Module) -> None:
        self.slots = slots_of(model)
        self.values = {slot.name: copy_of(slot.get()) for slot in self.slots}
        self._tensors = {slot.name: slot.get() for slot in self.slots}
        self._versions = {slot.name: _version(slot.get()) for slot in self.slots}
        self._plain = [
            (module, {name: value for name, value in vars(module).items() if _is_plain(value)})
            for module in model.modules()
        ]

    def written(self) -> list[Slot]:
        """Returns the slots that have been written to since, even with the values that they had."""
        return [
            slot
            for slot in self.slots
            if slot.get() is not self._tensors[slot.name]
            or _version(slot.get()) != self._versions[slot.name]
            or not is_same(slot.get(), self.values[slot.name])
        ]

    def restore(self, slots: Iterable[Slot]) -> None:
        for slot in slots:
            tensor, value = self._tensors[slot.name], self.values[slot.name]
            if not is_same(tensor, value):
                with torch.no_grad():
                    (tensor if tensor.shape == value.shape else tensor.resize_as_(value)).copy_(value)
            slot.set(tensor)

    def rewind(self) -> None:
        """Restores every slot, and with them the flags and numbers that may say whether a cache is filled."""
        if written := self.written():
            self.restore(written)
            for module, values in self._plain:
                vars(module).update({name: values[name] for name in values.keys() & vars(module).keys()})


@contextmanager
def preserving(model: nn.Module) -> Iterator[Snapshot]:
    """Afterwards, every slot holds the tensor that it held before, with the same values."""
    snapshot = Snapshot(model)
    try:
        yield snapshot
    finally:
        snapshot.rewind()
