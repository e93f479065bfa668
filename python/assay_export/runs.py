"""Records PyTorch's outputs at several batch sizes, on the example and on inputs derived from it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .calling import Tensors
from .errors import FailedCheck, Refusal, describe

Model = Callable[[Tensors], Tensors]
FROZEN_ADVICE = (
    "Take the batch from x.shape[0], give squeeze() an explicit axis, and keep the batch first in every "
    "input. Or export a fixed batch, with --no-dynamic (dynamic=False)."
)
_SLOW_SECONDS = 1.5


@dataclass
class Run:
    inputs: Tensors
    answers: Tensors
    is_private: bool  # Made from the user's example, so it is not stored in the model.


def as_function(flat: nn.Module, outputs: Sequence[str]) -> Model:
    def answer(inputs: Tensors) -> Tensors:
        with torch.no_grad():  # Copies, since a model may work in place.
            results = flat(*(value.clone() for value in inputs.values()))
        return {name: result.detach().clone() for name, result in zip(outputs, results, strict=True)}

    return answer


def batched_names(example: Tensors) -> set[str]:
    """Returns the inputs whose first axis is the batch. The first non-scalar input sets its length."""
    lengths = {name: len(value) for name, value in example.items() if value.ndim > 0}
    return {name for name, length in lengths.items() if length == next(iter(lengths.values()))}


def with_rows(example: Tensors, count: int) -> Tensors:
    batched = batched_names(example)
    return {
        name: value[torch.arange(count) % len(value)] if name in batched else value
        for name, value in example.items()
    }


def _is_continuous(value: Tensor) -> bool:
    """True for floats and uint8 pixels. Other integers are indices or flags, and must not be perturbed."""
    return bool(
        value.numel() > 0 and (value.is_floating_point() or (value.dtype == torch.uint8 and value.max() > 1))
    )


def noise_like(value: Tensor, random: torch.Generator) -> Tensor:
    """Returns noise in `value`'s range. It has 256 values and, for images, 4x4 blocks, to compress well."""
    if not _is_continuous(value):
        return value
    floats = value.double()
    low, high = floats.min().item(), floats.max().item()
    if low == high:
        low, high = (0.0, 1.0) if low == 0 else sorted((low / 2, low))
    blocks = [4 if length >= 64 and value.ndim >= 4 else 1 for length in value.shape]
    coarse = [-(-length // block) for length, block in zip(value.shape, blocks, strict=True)]
    noise = (torch.randn(coarse, generator=random) * 48 + 128).round().clamp(0, 255)
    for axis, block in enumerate(blocks):
        noise = noise.repeat_interleave(block, axis).narrow(axis, 0, value.shape[axis])
    return (low + noise * ((high - low) / 255)).to(value.dtype).contiguous()


def _mirrored(value: Tensor) -> Tensor:
    """Replaces the second sample x by min + max - x, so that the samples of the batch differ."""
    if not _is_continuous(value):
        return value
    rows = value.double().clone()
    rows[1:2] = rows.min() + rows.max() - rows[1:2]
    return rows.to(value.dtype)


def _rescaled_runs(model: Model, inputs: Tensors, factors: list[float]) -> list[Run]:
    """Runs rescaled inputs, to expose a minimum, a maximum or a branch that was traced as a constant."""
    runs = []
    for factor in factors:
        scaled = {
            name: (value - value.mean() / 4) * factor
            if value.is_floating_point()
            else value // 2
            if _is_continuous(value)
            else value
            for name, value in inputs.items()
        }
        with suppress(Exception):  # The model may reject rescaled inputs.
            if _is_finite(answers := model(scaled)):
                runs.append(Run(scaled, answers, is_private=True))
    return runs


def _is_finite(answers: Tensors) -> bool:
    return not any(answer.isnan().any() or answer.isposinf().any() for answer in answers.values())


def _noisy_run(model: Model, example: Tensors, random: torch.Generator) -> Run:
    inputs = {name: noise_like(value, random) for name, value in example.items()}
    with suppress(Exception):  # The model may reject noise. Then the example is used instead.
        if _is_finite(answers := model(inputs)):
            return Run(inputs, answers, is_private=False)
    return Run(example, model(example), is_private=True)


def _require_batch_axis(one: Tensors, many: Tensors, count: int) -> None:
    for name, answer in many.items():
        solo, together = list(one[name].shape), list(answer.shape)
        is_merged = solo[:1] == together[:1] == [1] and solo != together and count not in together
        if len(solo) != len(together) or is_merged:
            raise FailedCheck(
                f"the model has a frozen batch: '{name}' is {solo} for 1 sample, but {together} for "
                f"{count}.\n" + FROZEN_ADVICE
            )


def record_runs(model: Model, example: Tensors, *, dynamic: bool) -> list[Run]:
    """Returns the runs, with the smallest batch first and the largest last. `model` must run `example`."""
    random = torch.Generator().manual_seed(0)
    count = 1
    try:
        started = time.monotonic()
        runs = [_noisy_run(model, with_rows(example, 1) if dynamic else example, random)]
        is_slow = time.monotonic() - started > _SLOW_SECONDS
        count = 2
        if not is_slow:
            runs.append(_noisy_run(model, with_rows(example, 2) if dynamic else example, random))
            count = 3
        runs += _rescaled_runs(model, runs[0].inputs, [2.0] if is_slow else [0.3, 2.0])
        own = with_rows(example, count) if dynamic else example
        spread = {
            name: _mirrored(value) if name in batched_names(own) else value for name, value in own.items()
        }
        answers = model(spread)
        runs.append(Run(spread, answers, True) if _is_finite(answers) else Run(own, model(own), True))
    except Refusal:
        raise
    except Exception as error:
        if count == 1:
            raise Refusal(
                f"the model cannot run one row of the example: is its first axis the batch? {describe(error)}"
            ) from error
        raise FailedCheck(
            f"the model has a frozen batch: PyTorch cannot run it on a batch of {count}: {describe(error)}\n"
            + FROZEN_ADVICE
        ) from error
    if dynamic:
        _require_batch_axis(runs[0].answers, runs[-1].answers, count)
    return runs
