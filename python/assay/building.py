"""Building and verifying engines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _core
from ._core import EngineInfo, Verdict
from ._options import AnyPath, BuildOptions, GateOptions, as_path, native_options, require_passed
from .errors import InvalidError

if TYPE_CHECKING:
    from typing import Unpack


def build(model: AnyPath, engine: AnyPath = "", **options: Unpack[BuildOptions]) -> EngineInfo:
    """Writes an engine from an ONNX file, a checkpoint, "timm:NAME" or "hf:NAME", as `assay build` does.

    Raises CheckError, and writes nothing, if a check fails. With `prepare_only`, no engine is needed.
    """
    model = as_path("the model", model, ": assay.export writes one from a PyTorch model")
    if not as_path("the engine", engine) and not options.get("prepare_only"):
        raise InvalidError("the engine's file is not named: call build(model, 'model.assay')")
    with native_options(options, BuildOptions) as native:
        info = _core.build(model, engine, native, options.get("progress"))
    require_passed(info.verdict, "engine")
    return info


def verify(model_or_engine: AnyPath, **options: Unpack[GateOptions]) -> Verdict:
    """Runs the checks, and writes no engine. A failed check does not raise, but makes the verdict false."""
    model_or_engine = as_path("the model or the engine", model_or_engine)
    with native_options(options, GateOptions) as native:
        return _core.verify(model_or_engine, native, options.get("progress")).verdict
