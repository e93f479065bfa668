"""Running a robot's policy in a control loop."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Color, to_dense, to_frame
from .engine import Engine
from .errors import InvalidError


def _require_axes(name: str, given: Sequence[int], needed: Sequence[int | None]) -> None:
    """Raises if as many values lie along other axes. Flat values fit any shape."""
    own, wanted = ([length for length in shape if length and length > 1] for shape in (given, needed))
    if own != wanted and min(len(own), len(wanted)) > 1 and math.prod(own) == math.prod(wanted):
        raise InvalidError(f"'{name}' has the shape {own}, but the model takes {wanted}: transpose it")


class Policy:
    """Runs an engine step by step, and keeps its history, its state and its queue of actions.

    Actions are in robot units. Several policies may share an Engine. `background` and `seed` replace the
    recipe's.
    """

    def __init__(
        self,
        engine: Engine | str | os.PathLike[str],
        *,
        threads: int = 0,
        background: bool | None = None,
        seed: int | None = None,
    ) -> None:
        self.engine = engine if isinstance(engine, Engine) else Engine(engine, threads=threads)
        self._native = _core.Policy.start(self.engine._native, background, seed)
        self._try_step = self._native.try_step
        self.joints = self._native.joints
        self.action_size = len(self.joints)
        self.cameras = self._native.cameras
        self.tensors = self._native.tensors
        """The inputs, or the terms, that the caller gives at each step."""
        self.optional_tensors = self._native.optional_tensors
        """The states and the noise, which the policy supplies unless the caller does."""

    @property
    def clamped(self) -> list[int]:
        """The indices of the joints that the last step clamped to a limit."""
        return self._native.clamped

    @property
    def chunk(self) -> NDArray[np.float32]:
        """All the actions that the model last predicted, steps x joints, from the first that was played."""
        return self._native.chunk()

    @property
    def queued(self) -> int:
        """How many more steps the current chunk serves."""
        return self._native.queued

    def step(
        self, observation: Any, *, color: Color | None = None, executed: Any = None
    ) -> NDArray[np.float32]:
        """Returns the next action. `observation` is the one picture or array, or a mapping of each by name.

        `executed` is the action that the robot really took after the last step, if that differs from the
        one returned. A step that raises leaves the policy's state unchanged.
        """
        if executed is None and observation is not None:
            action = np.empty(self.action_size, np.float32)
            if self._try_step(observation, action):
                return action
        return self._convert_and_step(observation, color, executed)

    __call__ = step

    def _convert_and_step(self, observation: Any, color: Color | None, executed: Any) -> NDArray[np.float32]:
        names = [*self.cameras, *(tensor.name for tensor in self.tensors)]
        if not isinstance(observation, Mapping) and len(names) == 1:
            observation = {names[0]: observation}
        optional = {tensor.name for tensor in self.optional_tensors}
        if not isinstance(observation, Mapping) or set(observation) - optional != set(names):
            given = f", not {list(observation)}" if isinstance(observation, Mapping) else ""
            raise InvalidError(f"the policy takes a mapping with the keys {names}{given}")
        frames = {name: to_frame(observation[name], color) for name in self.cameras}
        arrays = {}
        for tensor in self.tensors + self.optional_tensors:
            if (name := tensor.name) in observation:
                arrays[name] = to_dense(name, observation[name], np.float32)
                _require_axes(name, arrays[name].shape, tensor.shape)
        done = None if executed is None else to_dense("executed", executed, np.float32)
        return self._native.step(frames, arrays, done)

    def reset(self, resting: Any = None) -> None:
        """Starts a new episode. `resting` is one action, or a whole history; None is the recipe's `rest`."""
        self._native.reset(None if resting is None else to_dense("resting", resting, np.float32))
