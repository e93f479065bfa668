"""Running a robot's policy in a control loop."""

from __future__ import annotations

import math
import os
import threading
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
    """Runs an engine step by step, and keeps its recent frames and actions. Actions are in robot units.

    Several policies may share an Engine.
    """

    def __init__(self, engine: Engine | str | os.PathLike[str], *, threads: int = 0) -> None:
        self.engine = engine if isinstance(engine, Engine) else Engine(engine, threads=threads)
        self._native = _core.Policy.start(self.engine._native)
        self._lock = threading.Lock()
        self.action_size = self._native.action_size
        self.cameras = self._native.cameras
        self.tensors = self._native.tensors
        """The inputs that the caller gives at each step."""
        self.clamped: list[int] = []
        """The indices of the joints that the last step clamped to a limit."""

    def step(
        self, observation: Any, *, color: Color | None = None, executed: Any = None
    ) -> NDArray[np.float32]:
        """Returns the next action. `observation` is one picture, or a mapping of each camera and tensor.

        `executed` is the action that the robot really took after the last step, if that differs from the
        one returned. A step that raises leaves the policy's state unchanged.
        """
        names = [*self.cameras, *(tensor.name for tensor in self.tensors)]
        if not isinstance(observation, Mapping) and len(names) == 1:
            observation = {names[0]: observation}
        if not isinstance(observation, Mapping) or set(observation) != set(names):
            given = f", not {list(observation)}" if isinstance(observation, Mapping) else ""
            raise InvalidError(f"the policy takes a mapping with the keys {names}{given}")
        frames = {name: to_frame(observation[name], color) for name in self.cameras}
        arrays = {name: to_dense(name, observation[name], np.float32) for name in names[len(frames) :]}
        for tensor in self.tensors:
            _require_axes(tensor.name, arrays[tensor.name].shape, tensor.shape)
        done = None if executed is None else to_dense("executed", executed, np.float32)
        with self._lock:
            action, self.clamped = self._native.step(frames, arrays, done)
        return action

    __call__ = step

    def reset(self, resting: Any = None) -> None:
        """Starts a new episode. `resting` is one action, or a whole history; None is the recipe's `rest`."""
        with self._lock:
            self._native.reset(None if resting is None else to_dense("resting", resting, np.float32))
            self.clamped = []
