"""Where a result came from."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ._arrays import Frame, to_frame


@dataclass(frozen=True)
class Origin:
    labels: tuple[str, ...]  # The engine's.
    path: str | None = None  # Absolute, unless it is a camera or an address.
    frame: int | None = None
    seconds: float | None = None
    picture: Callable[[], Any] | None = None  # Returns the picture in memory, or None once that is gone.
    color: str | None = None

    @classmethod
    def of(cls, picture: Any, color: str | None, labels: tuple[str, ...]) -> Origin:
        """Never keeps the caller's pixels alive: a list of results would grow by a picture for each."""
        if isinstance(picture, str | os.PathLike):
            return cls(labels, str(Path(os.fsdecode(picture)).absolute()))
        with suppress(TypeError):
            return cls(labels, picture=weakref.ref(picture), color=color)
        return cls(labels)

    def without_pixels(self) -> Origin:
        return replace(self, picture=None)

    def pixels(self) -> Frame | None:
        if self.picture is not None and (picture := self.picture()) is not None:
            return to_frame(picture, self.color)
        if self.path is not None and self.frame is None and Path(self.path).is_file():
            return to_frame(self.path, None)
        return None
