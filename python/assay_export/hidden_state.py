"""Turns the state that a module keeps in its buffers into inputs NAME_in and outputs NAME_out.

A plain export would freeze that state as constants, and the policy would have no memory.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from .buffers import Slot, Snapshot, copy_of, is_same
from .calling import Flat, Tensors, flatten
from .data_flow import DataFlow
from .errors import FailedCheck, Refusal, describe, quoted
from .runs import noise_like
from .script_tracing import traceable

_LEAST_STEPS, _MOST_STEPS = 4, 256
_STEPPING_SECONDS = 1.0
_FAR_AHEAD = 10**6  # Added to a counter, to pass any threshold that it is compared with.
_OBSERVATION = ""  # The label of the model's inputs. No slot has this name.


class _WholeAssignments(torch.overrides.TorchFunctionMode):
    """Turns `state[:] = value` into a copy. The older exporter would write a ScatterND."""

    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), named: Any = None) -> Any:
        if function is Tensor.__setitem__ and isinstance(arguments[1], slice) and arguments[1] == slice(None):
            target, _, value = arguments
            if isinstance(value, Tensor) and value.ndim <= target.ndim:
                return target.copy_(value)
            if isinstance(value, int | float):
                return target.copy_(torch.tensor(value, dtype=target.dtype).expand_as(target))
        return function(*arguments, **(named or {}))


class Stateful(nn.Module):
    """Takes the model's inputs and then its state. Returns the model's outputs and then the next state."""

    def __init__(self, flat: Flat, slots: Sequence[Slot]) -> None:
        super().__init__()
        self.flat = flat
        self.slots = list(slots)
        self.run: Callable[..., Any] | None = None  # Called in place of the model, if set.

    def forward(self, *inputs: Tensor) -> tuple[Any, ...]:
        count = len(inputs) - len(self.slots)
        held = [slot.get() for slot in self.slots]
        try:
            for slot, value in zip(self.slots, inputs[count:], strict=True):
                slot.set(value.clone())
            with _WholeAssignments() if torch.jit.is_tracing() else nullcontext():
                outputs = [tensor for _, tensor in flatten(self.flat.call(*inputs[:count], run=self.run))]
            # A clone gives the next state a name of its own, even where the model returns it too.
            return *outputs, *(slot.get().clone() for slot in self.slots)
        finally:
            for slot, value in zip(self.slots, held, strict=True):
                slot.set(value)


@dataclass
class State:
    model: Stateful
    inputs: Tensors  # NAME_in, as zeros.
    outputs: list[str]  # NAME_out.

    def for_tracing(self) -> Stateful:
        source = self.model.flat.model
        traced = Stateful(self.model.flat, self.model.slots)
        traced.run = traceable(source) if isinstance(source, torch.jit.ScriptModule) else None
        traced.training = False  # Not eval(), which a .pt2 model refuses.
        return traced


def _call(model: nn.Module, inputs: Sequence[Tensor]) -> list[Tensor]:
    """Calls it with the same random numbers each time, so that only inputs and state move the results."""
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return [result.clone() for result in model(*(value.clone() for value in inputs))]


@dataclass
class _Step:
    inputs: list[Tensor]
    outputs: list[Tensor]


@dataclass
class _Dependencies:
    """What one step after the first computes from what. The sets hold the names of slots."""

    of_outputs: set[str]
    of_slots: dict[str, set[str]]  # For the slots that the step writes.
    changed: set[str]
    conditions: set[str]

    def _with_sources(self, names: set[str]) -> set[str]:
        for _ in self.of_slots:
            names = names.union(*(self.of_slots.get(name, ()) for name in names))
        return names

    def read(self) -> set[str]:
        """Returns the written slots that an output depends on, at once or some steps later."""
        return self._with_sources(self.of_outputs) & self.of_slots.keys()

    def may_change(self, name: str) -> bool:
        return bool(self._with_sources({name}) & {_OBSERVATION, *self.changed})


def _follow_step(flat: Flat, slots: Sequence[Slot], example: Tensors) -> _Dependencies:
    flow, inputs = DataFlow(), [value.clone() for value in example.values()]
    flow.label(inputs, {_OBSERVATION})
    for slot in slots:
        flow.label(slot.get(), {slot.name})
    before = Snapshot(flat.model)
    with torch.no_grad(), torch.jit.optimized_execution(False), flow:
        outputs = flat(*inputs)
    written = [slot for slot in before.written() if slot in slots]
    return _Dependencies(
        of_outputs=flow.labels_of(outputs),
        of_slots={slot.name: flow.labels_of(slot.get()) for slot in written},
        changed={slot.name for slot in written if not is_same(slot.get(), before.values[slot.name])},
        conditions=flow.conditions,
    )


def _add_hidden_reads(found: _Dependencies, flat: Flat, slots: Sequence[Slot], example: Tensors) -> None:
    """Tries other values in each slot, since a value that passes through a Python number loses its label."""
    model, values = Stateful(flat, slots), [slot.get() for slot in slots]
    usual = _call(model, [*example.values(), *values])
    readers = [found.of_outputs] * (len(usual) - len(slots)) + [found.of_slots[slot.name] for slot in slots]
    for index, (slot, value) in enumerate(zip(slots, values, strict=True)):
        random = torch.Generator().manual_seed(0)
        noise = torch.rand(value.shape, generator=random) + 0.5 if value.is_floating_point() else 1
        for offset in [noise, _FAR_AHEAD] if value.numel() == 1 else [noise]:
            try:
                other = ~value if value.dtype == torch.bool else (value + offset).to(value.dtype)
                results = _call(model, [*example.values(), *values[:index], other, *values[index + 1 :]])
            except Exception:  # It has been read, for example as an index.
                if offset is noise:
                    found.of_outputs.add(slot.name)
                continue
            for reader, result, before in zip(readers, results, usual, strict=True):
                if not is_same(result, before):
                    reader.add(slot.name)


def _record_steps(flat: Flat, start: Snapshot, example: Tensors, caches: Tensors) -> list[_Step]:
    """Steps the module itself from its start, on noise."""
    random = torch.Generator().manual_seed(0)
    start.rewind()
    # A cache that the model does not fill again is marked as filled somewhere that cannot be rewound.
    with suppress(Exception):
        _call(flat, list(example.values()))
    refilled = [slot for slot in start.slots if not is_same(slot.get(), start.values[slot.name])]
    start.rewind()
    for slot in start.slots:
        if slot.name in caches and slot not in refilled:
            slot.set(caches[slot.name].clone())

    steps: list[_Step] = []
    deadline = time.monotonic() + _STEPPING_SECONDS
    while len(steps) < _LEAST_STEPS or (len(steps) < _MOST_STEPS and time.monotonic() < deadline):
        inputs = [noise_like(value, random) for value in example.values()]
        try:
            steps.append(_Step(inputs, _call(flat, inputs)))
        except Exception:  # The model may reject noise, or take only so many steps.
            if len(steps) >= _LEAST_STEPS:
                break
            inputs = list(example.values())
            steps.append(_Step(inputs, _call(flat, inputs)))
    return steps


def _first_difference(model: Stateful, values: Tensors, carried: set[str], steps: list[_Step]) -> int | None:
    """Steps as the export would: slots that are not `carried` keep their `values`. Counts from 1."""
    for number, step in enumerate(steps, 1):
        results = _call(model, [*step.inputs, *(values[slot.name] for slot in model.slots)])
        following = zip(model.slots, results[len(step.outputs) :], strict=True)
        values = values | {slot.name: value for slot, value in following if slot.name in carried}
        if not all(
            found.shape == wanted.shape
            and torch.allclose(found.double(), wanted.double(), rtol=1e-3, atol=1e-5, equal_nan=True)
            for found, wanted in zip(results, step.outputs, strict=False)
        ):
            return number
    return None


def _require_zero_start(slots: Sequence[Slot], start: Snapshot) -> None:
    for slot in slots:
        first, later = start.values[slot.name], slot.get()
        if first is None or (first.shape, first.dtype) != (later.shape, later.dtype):
            was = "None" if first is None else f"{first.dtype} {list(first.shape)}"
            raise Refusal(
                f"the model keeps state in '{slot.name}', which starts as {was} and becomes {later.dtype} "
                f"{list(later.shape)}: start it as zeros of the shape and type that it keeps"
            )
    if others := [slot.name for slot in slots if start.values[slot.name].any()]:
        raise Refusal(
            f"the model keeps state in {quoted(others)}, which is not zero now, but a policy's state starts "
            "from zero. If that is left over from earlier steps, reset the model before exporting or saving "
            "it. If it is the true start, keep the difference from it in the buffer."
        )


def _require_no_branch(names: set[str]) -> None:
    if names:
        raise Refusal(
            f"the model keeps state in {quoted(sorted(names))} and branches on it in Python, so the export "
            "would hold only one branch. Use torch.where."
        )


def _choose_slots(flat: Flat, start: Snapshot, example: Tensors) -> list[Slot]:
    """Returns the slots to carry. With all others frozen, many steps must equal the module's own."""
    written = [slot for slot in start.written() if isinstance(slot.get(), Tensor)]
    if not written:
        return []
    filled = {slot.name: copy_of(slot.get()) for slot in written}
    found = _follow_step(flat, written, example)
    if rewritten := [slot for slot in written if slot.name in found.of_slots]:
        _add_hidden_reads(found, flat, rewritten, example)
    caches = {name: value for name, value in filled.items() if name not in found.of_slots}
    read = found.read()
    changing = {name for name in read if found.may_change(name)}
    _require_zero_start([slot for slot in written if slot.name in changing], start)
    steps = _record_steps(flat, start, example, caches)
    start.restore(slot for slot in start.written() if slot not in written)
    for slot in written:
        slot.set(filled[slot.name].clone())

    # A slot that settles in the first step is a cache, unless its first value matters, as a latch's does.
    for carried in [changing] if read == changing else [changing, read]:
        slots = [slot for slot in written if slot.name in carried]
        _require_zero_start(slots, start)
        _require_no_branch(carried & found.conditions)
        values = filled | {name: start.values[name] for name in carried}
        step = _first_difference(Stateful(flat, written), values, carried, steps)
        if step is None:
            return slots
    frozen = [slot.name for slot in written if slot not in slots]
    raise FailedCheck(
        "the model remembers more than "
        + (quoted(slot.name for slot in slots) if slots else "its export would")
        + (f": with {quoted(frozen)} frozen," if frozen else ":")
        + f" step {step} differs from PyTorch's. Keep each part of its state in one buffer that starts as "
        "zeros, not in a list, a number or a second reference, and write it at every step, with torch.where "
        "in place of `if`."
    )


def find_state(flat: Flat, start: Snapshot, example: Tensors, outputs: Sequence[str]) -> State | None:
    """Returns None for a model without state. The model must have run `example` once since `start`."""
    try:
        slots = _choose_slots(flat, start, example)
        if not slots:
            return None
        stems = [slot.name.replace(".", "_") for slot in slots]
        inputs = {f"{stem}_in": start.values[slot.name] for stem, slot in zip(stems, slots, strict=True)}
        state = State(Stateful(flat, slots), inputs, [f"{stem}_out" for stem in stems])
        names = [*example, *outputs, *(f"{stem}_in" for stem in stems), *state.outputs]
        if twice := {name for name in names if names.count(name) > 1}:
            raise Refusal(f"the model's state needs the name {quoted(twice)}, which is taken: rename one")
    except Refusal:
        raise
    except Exception as error:
        raise Refusal(
            f"the model changes its buffers, and PyTorch cannot run it for several steps: {describe(error)}"
        ) from error
    return state
