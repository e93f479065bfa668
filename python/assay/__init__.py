"""Fast, verified engines for vision models and robot policies.

assay.export(model, torch.rand(1, 3, 224, 224), "model.onnx", recipe="imagenet")
assay.build("model.onnx", "model.assay")
print(assay.Engine("model.assay")("cat.jpg").classes[0].label)
"""

import sys as _sys

from ._core import Box, Check, ClassScore, EngineInfo, Sensitivity, TensorInfo, Transform, Verdict
from ._core import set_package_folders as _set_package_folders
from ._core import version as _version
from .building import build, verify
from .engine import Engine, draw, list_pictures
from .errors import CheckError, Error, InvalidError, UnavailableError, UnsupportedError
from .evaluating import evaluate
from .evaluation import Evaluation
from .exporting import export
from .policy import Policy
from .results import Result
from .saving import save_csv, save_json
from .tracking import Tracker

# The `onnxruntime-gpu` that this interpreter would import is the first that the native code tries.
_set_package_folders([folder for folder in _sys.path if isinstance(folder, str)])

__version__ = _version()
__all__ = [
    "Box",
    "Check",
    "CheckError",
    "ClassScore",
    "Engine",
    "EngineInfo",
    "Error",
    "Evaluation",
    "InvalidError",
    "Policy",
    "Result",
    "Sensitivity",
    "TensorInfo",
    "Tracker",
    "Transform",
    "UnavailableError",
    "UnsupportedError",
    "Verdict",
    "build",
    "draw",
    "evaluate",
    "export",
    "list_pictures",
    "save_csv",
    "save_json",
    "verify",
]
