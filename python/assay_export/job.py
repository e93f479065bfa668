"""One request to export: the model and its options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class Job:
    model: Any
    example: Any = None
    output_names: Sequence[str] | None = None
    opset: int | None = None
    size: tuple[int, int] | None = None  # For a model that can make its own example.
    fixed_batch: int | None = None  # 0: the example's own. None: the batch is dynamic.
    recipe: Mapping[str, Any] | None = None
    has_recipe: bool = False  # The user named one, which replaces the model's own.
    transform: Callable[..., Any] | None = None
    pictures: Any = None
    program: Any = None  # A torch.export.ExportedProgram, which is exported in place of `model`.
