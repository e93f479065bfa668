"""Turns the state that a module keeps in its buffers into inputs NAME_in and outputs NAME_out.

A plain export would freeze that state as constants, and the policy would have no memory.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from .buffers import Slot, Snapshot, copy_of, is_same
from .calling import Flat, Tensors, flatten
from .errors import FailedCheck, Refusal, describe, quoted
from .runs import noise_like
from .script_tracing import traceable

_CHECKED_STEPS = 4


class _WholeAssignments(torch.overrides.TorchFunctionMode):
    """Turns `state[:] = value` into a copy. The older exporter would write a ScatterND."""

    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), named: Any = None) -> Any:
        if function is Tensor.__setitem__ and isinstance(arguments[1], slice) and arguments[1] == slice(None):
            target, _, value = arguments
            if isinstance(value, Tensor) and value.ndim <= target.ndim:
                return target.copy_(value)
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


def _observations(example: Tensors) -> list[list[Tensor]]:
    random = torch.Generator().manual_seed(0)
    return [[noise_like(value, random) for value in example.values()] for _ in range(_CHECKED_STEPS)]


def _keep_changing(flat: Flat, slots: Sequence[Slot], example: Tensors) -> list[Slot]:
    """Leaves out caches, which the model's first run has filled for good."""
    first = [copy_of(slot.get()) for slot in slots]
    moved = set()
    for observation in _observations(example)[:2]:
        try:
            _call(flat, observation)
        except Exception:  # The model may reject noise.
            _call(flat, list(example.values()))
        moved |= {
            slot.name for slot, value in zip(slots, first, strict=True) if not is_same(slot.get(), value)
        }
    return [slot for slot in slots if slot.name in moved and isinstance(slot.get(), Tensor)]


def _keep_read(flat: Flat, slots: Sequence[Slot], example: Tensors) -> list[Slot]:
    """Leaves out what no output ever depends on, such as a count of calls or a copy of the last features."""
    model, values = Stateful(flat, slots), [slot.get() for slot in slots]
    usual = _call(model, [*example.values(), *values])
    output_count = len(usual) - len(slots)

    def results_moved_by(index: int) -> set[int]:
        value = values[index]
        random = torch.Generator().manual_seed(0)
        noise = torch.rand(value.shape, generator=random) + 0.5 if value.is_floating_point() else 1
        other = ~value if value.dtype == torch.bool else (value + noise).to(value.dtype)
        try:
            results = _call(model, [*example.values(), *values[:index], other, *values[index + 1 :]])
        except Exception:  # It has been read, for example as an index.
            return {0}
        return {i for i, pair in enumerate(zip(results, usual, strict=True)) if not is_same(*pair)}

    moves = {output_count + index: results_moved_by(index) for index in range(len(slots))}
    needed = set(range(output_count))
    for _ in slots:
        needed |= {position for position, moved in moves.items() if moved & needed}
    return [slot for position, slot in enumerate(slots, output_count) if position in needed]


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


def _require_all_state(state: State, start: Snapshot, example: Tensors) -> None:
    """Some steps with the state carried outside must equal those of the module itself."""
    flat, slots = state.model.flat, state.model.slots
    observations, carried = _observations(example), list(state.inputs.values())
    start.restore(slots)
    expected = [_call(flat, observation) for observation in observations]
    for observation, outputs in zip(observations, expected, strict=True):
        results = _call(state.model, [*observation, *carried])
        carried = results[len(outputs) :]
        if not all(
            torch.allclose(found.double(), wanted.double(), rtol=1e-3, atol=1e-5, equal_nan=True)
            for found, wanted in zip(results, outputs, strict=False)
        ):
            raise FailedCheck(
                f"the model remembers more than {quoted(slot.name for slot in slots)}: keep each part of its "
                "state in one buffer, not in a list, a number or a second reference"
            )


def find_state(flat: Flat, start: Snapshot, example: Tensors, outputs: Sequence[str]) -> State | None:
    """Returns None for a model without state. The model must have run `example` once since `start`."""
    try:
        slots = start.written()
        slots = slots and _keep_changing(flat, slots, example)
        slots = slots and _keep_read(flat, slots, example)
        if not slots:
            return None
        _require_zero_start(slots, start)
        stems = [slot.name.replace(".", "_") for slot in slots]
        inputs = {f"{stem}_in": start.values[slot.name] for stem, slot in zip(stems, slots, strict=True)}
        state = State(Stateful(flat, slots), inputs, [f"{stem}_out" for stem in stems])
        names = [*example, *outputs, *(f"{stem}_in" for stem in stems), *state.outputs]
        if twice := {name for name in names if names.count(name) > 1}:
            raise Refusal(f"the model's state needs the name {quoted(twice)}, which is taken: rename one")
        _require_all_state(state, start, example)
    except Refusal:
        raise
    except Exception as error:
        raise Refusal(
            f"the model changes its buffers, and PyTorch cannot run it for several steps: {describe(error)}"
        ) from error
    return state
