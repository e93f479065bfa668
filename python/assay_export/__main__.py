"""The script that `assay export` runs. With `episodes` as its first word, it converts a LeRobot data set.

On failure, it writes the message to error.txt, beside the model or the folder of episodes.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import sys
import warnings
from pathlib import Path


def _import_package() -> None:
    """Imports this package without its parent folder, which may hold packages built for another Python."""
    spec = importlib.util.spec_from_file_location("assay_export", Path(__file__).with_name("__init__.py"))
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path[0] = str(Path.cwd())  # For the user's own modules, as with `python -m`.


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for flag in ("source", "model-class", "model-args", "factory", "strip-prefix"):
        parser.add_argument(f"--{flag}", default="")
    for flag in ("opset", "fixed-batch", "threads"):
        parser.add_argument(f"--{flag}", type=int)
    for flag in ("input", "output-name"):
        parser.add_argument(f"--{flag}", action="append", default=[])
    parser.add_argument("--size", type=lambda text: tuple(map(int, text.split("x"))))
    parser.add_argument("--has-recipe", action="store_true")
    parser.add_argument("--model", type=Path, required=True)
    return parser.parse_args()


def _parse_episodes() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for flag in ("data-set", "into"):
        parser.add_argument(f"--{flag}", type=Path, required=True)
    for flag in ("camera", "tensor"):
        parser.add_argument(f"--{flag}", action="append", default=[])
    parser.add_argument("--as-samples", action="store_true")
    return parser.parse_args(sys.argv[2:])


def _export(request: argparse.Namespace) -> None:
    from assay_export.errors import require

    later = ["onnxscript", *["timm"] * request.source.startswith("timm:")]
    if (Path(request.source) / "policy_preprocessor.json").is_file():
        later += ["lerobot"]
    elif request.source.startswith("hf:") or Path(request.source).is_dir():
        later += ["transformers", "PIL"]
    require("torch", "numpy", "onnx", later=later)
    import torch

    from assay_export.draft import write_draft
    from assay_export.sources import job_for

    torch.set_num_threads(request.threads or len(os.sched_getaffinity(0)))
    write_draft(job_for(request), request.model)


def _convert(request: argparse.Namespace) -> None:
    from assay_export.errors import require

    require("numpy", "pyarrow", later=["av"] * bool(request.camera), purpose="reading a LeRobot data set")
    from assay_export.episodes import write_each, write_samples
    from assay_export.lerobot_data_set import DataSet

    data_set = DataSet(request.data_set, request.camera, request.tensor)
    (write_samples if request.as_samples else write_each)(data_set, request.into)


def main() -> int:
    converts = sys.argv[1:2] == ["episodes"]
    request = _parse_episodes() if converts else _parse()
    _import_package()
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    from assay_export.errors import Refusal, describe

    try:
        (_convert if converts else _export)(request)
    except Exception as error:
        work = f"reading '{request.data_set}'" if converts else "exporting"
        refusal = error if isinstance(error, Refusal) else Refusal(f"{work} failed: {describe(error)}")
        result = request.into if converts else request.model
        result.with_name("error.txt").write_text(str(refusal), "utf-8", "replace")
        return refusal.status
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
