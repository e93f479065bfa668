"""Wraps any PyTorch model as a function from named tensors to named tensors."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from .errors import Refusal, quoted

Tensors = dict[str, Tensor]


def _parameters(model: nn.Module) -> list[str]:
    if isinstance(model, torch.jit.ScriptModule):
        return [argument.name for argument in model.forward.schema.arguments[1:]]
    listed = inspect.signature(model.forward).parameters.values()
    return [one.name for one in listed if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]


def name_inputs(model: nn.Module, examples: Any) -> Tensors:
    """Returns the examples by name. Unnamed ones take forward()'s parameter names, or 'input' if alone."""
    if not isinstance(examples, Mapping):
        listed = list(examples) if isinstance(examples, list | tuple) else [examples]
        names = ["input"] if len(listed) == 1 else _parameters(model)
        names += [f"input{index}" for index in range(len(names), len(listed))]
        examples = dict(zip(names, listed, strict=False))
    if not examples:
        raise Refusal("the model needs example inputs: give a tensor for each")
    for name, value in examples.items():
        if not isinstance(value, Tensor) and not hasattr(value, "__array_interface__"):
            raise Refusal(
                f"the example input '{name}' is a {type(value).__name__}, not a tensor"
                ": wrap the model so that it takes only tensors"
            )
    return {str(name): torch.as_tensor(value).detach().cpu() for name, value in examples.items()}


def flatten(result: Any, name: str = "") -> Iterator[tuple[str, Tensor]]:
    """Yields each tensor in a model's nested result, with a name made from its keys, or an empty name."""
    if isinstance(result, Tensor):
        yield name, result
    elif isinstance(result, Mapping) or hasattr(result, "_asdict"):
        for key, value in (result if isinstance(result, Mapping) else result._asdict()).items():
            yield from flatten(value, f"{name}_{key}" if name else str(key))
    elif isinstance(result, list | tuple):
        for index, value in enumerate(result):
            yield from flatten(value, f"{name}{index}" if name else "")
    elif result is not None:
        raise Refusal(
            f"the model returns a {type(result).__name__}, where only tensors can be exported"
            ": wrap the model so that it returns only tensors"
        )


def name_outputs(keys: Sequence[str], given: Sequence[str] | None, inputs: Tensors) -> list[str]:
    if not keys:
        raise Refusal("the model returns no tensor: make forward() return its result")
    names = list(
        given or [key or ("output" if len(keys) == 1 else f"output{i}") for i, key in enumerate(keys)]
    )
    if len(names) != len(keys):
        raise Refusal(
            f"the output names are {quoted(names)}, but the model returns {len(keys)} tensors"
            ": give one name for each"
        )
    if twice := {name for name in names if names.count(name) > 1 or name in inputs}:
        raise Refusal(f"the name {quoted(twice)} is used twice: give the outputs other names")
    return names


class Flat(nn.Module):
    """Takes positional tensors, and passes each to the model's parameter of the same name, if it has one."""

    def __init__(self, model: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.model = model
        parameters = _parameters(model)
        self.names = list(names)
        self.takes_dictionary = len(parameters) == 1 and len(names) > 1 and parameters[0] not in names
        others = iter(name for name in parameters if name not in names)
        rest = (
            not isinstance(model, torch.jit.ScriptModule)
            and inspect.getfullargspec(model.forward).varkw
            and names[0] in parameters
        )
        self.keywords = [name if name in parameters else next(others, name if rest else "") for name in names]
        self.in_order = "" in self.keywords or self.keywords == parameters[: len(names)]

    def call(self, *inputs: Tensor, run: Callable[..., Any] | None = None) -> Any:
        """`run`, if given, is called in place of the model."""
        model = self.model if run is None else run
        if self.takes_dictionary:
            return model(dict(zip(self.names, inputs, strict=True)))
        if self.in_order:
            return model(*inputs)
        return model(**dict(zip(self.keywords, inputs, strict=True)))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(tensor for _, tensor in flatten(self.call(*inputs)))


def unwrap(model: Any) -> nn.Module:
    if not isinstance(model, nn.Module):
        raise Refusal(
            f"the model is a {type(model).__name__}, not a torch.nn.Module: give the network itself"
        )
    while isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel) or hasattr(
        model, "_orig_mod"
    ):
        model = model._orig_mod if hasattr(model, "_orig_mod") else model.module
    # A GPU multiplies in TF32, so its outputs are too imprecise to serve as the reference.
    if any(tensor.device.type != "cpu" for tensor in [*model.parameters(), *model.buffers()]):
        model = copy.deepcopy(model).cpu()
    return model


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Temporarily sets eval mode, and turns off fused attention, which cannot be exported to ONNX."""
    modes = {module: module.training for module in model.modules() if hasattr(module, "training")}
    fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        try:
            model.eval()
        except NotImplementedError:  # A .pt2 model's mode was fixed when it was saved.
            for module in modes:
                module.training = False
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
        for module, training in modes.items():
            module.training = training
