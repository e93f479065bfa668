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
    size: tuple[int, int] | None = None  # Height and width, for timm, transformers and Ultralytics.
    fixed_batch: int | None = None  # 0 keeps the example's batch size. None makes it dynamic.
    recipe: Mapping[str, Any] | None = None
    has_recipe: bool = False  # The user gave a recipe, which replaces the model's own.
    transform: Callable[..., Any] | None = None
    pictures: Any = None
    # Asks for a dynamic height and width of the first input, which is NCHW. The export is also checked at
    # this smaller size.
    second_size: tuple[int, int] | None = None
    program: Any = None  # A torch.export.ExportedProgram, which is exported in place of `model`.
