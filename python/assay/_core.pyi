from collections.abc import Mapping, Sequence
import enum
import os
import pathlib
from typing import Annotated

import numpy
from numpy.typing import NDArray


class Check:
    @property
    def name(self) -> str: ...

    @property
    def status(self) -> str:
        """pass, warn, fail or skipped."""

    @property
    def message(self) -> str: ...

    def __repr__(self) -> str: ...

class Sensitivity:
    """How far changing one input alone moves the outputs."""

    @property
    def input(self) -> str: ...

    @property
    def model(self) -> float: ...

    @property
    def engine(self) -> float: ...

    def __repr__(self) -> str: ...

class Verdict:
    """What the gate found. It is true if no check failed."""

    @property
    def passed(self) -> bool: ...

    def __bool__(self) -> bool: ...

    @property
    def checks(self) -> list[Check]: ...

    @property
    def sensitivity(self) -> list[Sensitivity]: ...

    @property
    def allowed(self) -> list[str]: ...

    @property
    def target(self) -> str: ...

    def __repr__(self) -> str: ...

class TensorInfo:
    @property
    def name(self) -> str: ...

    @property
    def dtype(self) -> str: ...

    @property
    def shape(self) -> tuple[int, ...]:
        """-1 is a dynamic batch."""

    def __repr__(self) -> str: ...

class EngineInfo:
    @property
    def model(self) -> str: ...

    @property
    def precision(self) -> str: ...

    @property
    def backend(self) -> str: ...

    @property
    def backend_reason(self) -> str: ...

    @property
    def batch(self) -> list[int]: ...

    @property
    def inputs(self) -> list[TensorInfo]: ...

    @property
    def outputs(self) -> list[TensorInfo]: ...

    @property
    def task(self) -> str | None: ...

    @property
    def sizes(self) -> list[tuple[int, int]]:
        """Each (height, width), if there are several."""

    @property
    def labels(self) -> list[str]: ...

    @property
    def recipe(self) -> str:
        """As TOML."""

    @property
    def verdict(self) -> Verdict: ...

    def __repr__(self) -> str: ...

class ClassScore:
    @property
    def index(self) -> int: ...

    @property
    def label(self) -> str: ...

    @property
    def score(self) -> float: ...

    def __repr__(self) -> str: ...

class Box:
    @property
    def index(self) -> int: ...

    @property
    def label(self) -> str: ...

    @property
    def score(self) -> float: ...

    @property
    def xyxy(self) -> list[float]:
        """Left, top, right and bottom, in the picture's pixels."""

    @property
    def mask(self) -> NDArray | None:
        """True on the object, at the picture's size. It is decoded at each call."""

    @property
    def rle(self) -> dict | None:
        """The same mask as pycocotools encodes it."""

    @property
    def keypoints(self) -> NDArray | None:
        """A row of x, y and score for each point."""

    @property
    def polygon(self) -> list[list[float]] | None:
        """An oriented box's four corners."""

    @property
    def xywhr(self) -> list[float] | None:
        """An oriented box's centre, size and angle, in radians."""

    @property
    def trail(self) -> list[list[float]]:
        """A tracked box's latest centres, oldest first."""

    @property
    def track(self) -> int | None:
        """The number that a Tracker gave it, or -1 if it has none yet."""

    def __repr__(self) -> str: ...

class Transform:
    """network_x = picture_x * scale_x + offset_x"""

    @property
    def scale_x(self) -> float: ...

    @property
    def scale_y(self) -> float: ...

    @property
    def offset_x(self) -> float: ...

    @property
    def offset_y(self) -> float: ...

    def __repr__(self) -> str: ...

class Result:
    """What an engine finds in a picture."""

    @property
    def task(self) -> str: ...

    @property
    def classes(self) -> list[ClassScore]:
        """Best first."""

    @property
    def boxes(self) -> list[Box]:
        """Best first."""

    @property
    def mask(self) -> Annotated[NDArray[numpy.uint8], dict(shape=(None, None))] | None:
        """A class for each pixel of the picture."""

    @property
    def tensors(self) -> dict[str, NDArray]: ...

    @property
    def has_boxes(self) -> bool:
        """Whether its task finds boxes."""

    @property
    def depth(self) -> NDArray[numpy.float32] | None:
        """A value for each pixel of the picture."""

    @property
    def embedding(self) -> NDArray[numpy.float32] | None: ...

    @property
    def transform(self) -> Transform: ...

    def __repr__(self) -> str: ...

class CheckpointOptions:
    @property
    def model_class(self) -> str: ...

    @model_class.setter
    def model_class(self, arg: str, /) -> None: ...

    @property
    def model_args(self) -> str: ...

    @model_args.setter
    def model_args(self, arg: str, /) -> None: ...

    @property
    def factory(self) -> str: ...

    @factory.setter
    def factory(self, arg: str, /) -> None: ...

    @property
    def strip_prefix(self) -> str: ...

    @strip_prefix.setter
    def strip_prefix(self, arg: str, /) -> None: ...

    @property
    def inputs(self) -> list[str]: ...

    @inputs.setter
    def inputs(self, arg: Sequence[str], /) -> None: ...

    @property
    def output_names(self) -> list[str]: ...

    @output_names.setter
    def output_names(self, arg: Sequence[str], /) -> None: ...

    @property
    def opset(self) -> int: ...

    @opset.setter
    def opset(self, arg: int, /) -> None: ...

    @property
    def python(self) -> str: ...

    @python.setter
    def python(self, arg: str, /) -> None: ...

    @property
    def onnx(self) -> pathlib.Path: ...

    @onnx.setter
    def onnx(self, arg: str | os.PathLike, /) -> None: ...

class HailoOptions:
    @property
    def hw_arch(self) -> str: ...

    @hw_arch.setter
    def hw_arch(self, arg: str, /) -> None: ...

    @property
    def prepare_only(self) -> pathlib.Path: ...

    @prepare_only.setter
    def prepare_only(self, arg: str | os.PathLike, /) -> None: ...

    @property
    def hef(self) -> pathlib.Path: ...

    @hef.setter
    def hef(self, arg: str | os.PathLike, /) -> None: ...

    @property
    def model_script(self) -> pathlib.Path: ...

    @model_script.setter
    def model_script(self, arg: str | os.PathLike, /) -> None: ...

    @property
    def compiler_timeout(self) -> float: ...

    @compiler_timeout.setter
    def compiler_timeout(self, arg: float, /) -> None: ...

class BuildOptions:
    def __init__(self) -> None: ...

    def set_recipe(self, arg: str | os.PathLike, /) -> None: ...

    def set_batch(self, arg0: int, arg1: int, arg2: int, /) -> None: ...

    def set_size(self, arg0: int, arg1: int, /) -> None: ...

    def add_size(self, arg0: int, arg1: int, /) -> None: ...

    @property
    def labels(self) -> pathlib.Path: ...

    @labels.setter
    def labels(self, arg: str | os.PathLike, /) -> None: ...

    @property
    def backend(self) -> str: ...

    @backend.setter
    def backend(self, arg: str, /) -> None: ...

    @property
    def precision(self) -> str: ...

    @precision.setter
    def precision(self, arg: str, /) -> None: ...

    @property
    def dynamic(self) -> bool: ...

    @dynamic.setter
    def dynamic(self, arg: bool, /) -> None: ...

    @property
    def shapes(self) -> dict[str, list[int]]: ...

    @shapes.setter
    def shapes(self, arg: Mapping[str, Sequence[int]], /) -> None: ...

    @property
    def samples(self) -> pathlib.Path: ...

    @samples.setter
    def samples(self, arg: str | os.PathLike, /) -> None: ...

    @property
    def allow(self) -> list[str]: ...

    @allow.setter
    def allow(self, arg: Sequence[str], /) -> None: ...

    @property
    def require(self) -> list[str]: ...

    @require.setter
    def require(self, arg: Sequence[str], /) -> None: ...

    @property
    def report(self) -> pathlib.Path: ...

    @report.setter
    def report(self, arg: str | os.PathLike, /) -> None: ...

    @property
    def save_plan(self) -> pathlib.Path: ...

    @save_plan.setter
    def save_plan(self, arg: str | os.PathLike, /) -> None: ...

    @property
    def max_drop(self) -> float | None: ...

    @max_drop.setter
    def max_drop(self, arg: float | None) -> None: ...

    @property
    def all_int8(self) -> bool: ...

    @all_int8.setter
    def all_int8(self, arg: bool, /) -> None: ...

    @property
    def symmetric(self) -> bool: ...

    @symmetric.setter
    def symmetric(self, arg: bool, /) -> None: ...

    @property
    def keep_float(self) -> list[str]: ...

    @keep_float.setter
    def keep_float(self, arg: Sequence[str], /) -> None: ...

    @property
    def save_onnx(self) -> pathlib.Path: ...

    @save_onnx.setter
    def save_onnx(self, arg: str | os.PathLike, /) -> None: ...

    @property
    def verify(self) -> bool: ...

    @verify.setter
    def verify(self, arg: bool, /) -> None: ...

    @property
    def force(self) -> bool: ...

    @force.setter
    def force(self, arg: bool, /) -> None: ...

    @property
    def threads(self) -> int: ...

    @threads.setter
    def threads(self, arg: int, /) -> None: ...

    @property
    def workspace(self) -> int: ...

    @workspace.setter
    def workspace(self, arg: int, /) -> None: ...

    @property
    def checkpoint(self) -> CheckpointOptions: ...

    @checkpoint.setter
    def checkpoint(self, arg: CheckpointOptions, /) -> None: ...

    @property
    def hailo(self) -> HailoOptions: ...

    @hailo.setter
    def hailo(self, arg: HailoOptions, /) -> None: ...

def build(model: str | os.PathLike, engine: str | os.PathLike, options: BuildOptions, progress: object | None = None) -> EngineInfo: ...

def verify(model: str | os.PathLike, options: BuildOptions, progress: object | None = None) -> EngineInfo: ...

def export_checkpoint(source: str | os.PathLike, onnx: str | os.PathLike, options: BuildOptions, progress: object | None = None) -> Verdict: ...

def finish_export(draft: str | os.PathLike, onnx: str | os.PathLike, options: BuildOptions, progress: object | None = None) -> Verdict: ...

def version() -> str: ...

def set_package_folders(folders: Sequence[str | os.PathLike]) -> None: ...

class PixelFormat(enum.Enum):
    rgb = 0

    bgr = 1

    gray = 2

    rgba = 3

    bgra = 4

def read_picture(arg: str | os.PathLike, /) -> NDArray: ...

def decode_picture(arg: bytes, /) -> NDArray: ...

def list_pictures(arg: str | os.PathLike, /) -> list[pathlib.Path]: ...

def encode_mask(arg: Result, /) -> bytes: ...

def draw(arg0: tuple[Annotated[NDArray[numpy.uint8], dict(shape=(None, None, None), device='cpu', writable=False)], PixelFormat], arg1: Result, /) -> NDArray: ...

class Engine:
    @staticmethod
    def load(arg0: str | os.PathLike, arg1: int, arg2: object, arg3: str, /) -> Engine: ...

    @property
    def info(self) -> EngineInfo: ...

    @property
    def threads(self) -> int: ...

    def run_pictures(self, frames: Sequence[tuple[Annotated[NDArray[numpy.uint8], dict(shape=(None, None, None), device='cpu', writable=False)], PixelFormat]], top: int, confidence: float | None, iou: float | None, classes: Sequence[int], tiling: tuple[int, float] | None) -> list[Result]: ...

    def run_tensors(self, arg: Mapping[str, Annotated[NDArray, dict(order='C', device='cpu', writable=False)]], /) -> dict[str, NDArray]: ...

def evaluate(engine: tuple[Engine, str], data_set: str | os.PathLike, against: tuple[Engine, str] | None, source: str | os.PathLike | None, report: str | os.PathLike, limits: Sequence[tuple[str, float, bool]], confidence: float | None, tiling: tuple[int, float] | None, python: str, progress: object | None) -> str: ...

class Policy:
    @staticmethod
    def start(engine: Engine, background: bool | None, seed: int | None) -> Policy: ...

    @property
    def joints(self) -> list[str]: ...

    @property
    def cameras(self) -> list[str]: ...

    @property
    def tensors(self) -> list[TensorInfo]: ...

    @property
    def optional_tensors(self) -> list[TensorInfo]: ...

    @property
    def clamped(self) -> list[int]: ...

    @property
    def queued(self) -> int: ...

    def chunk(self) -> NDArray: ...

    def try_step(self, arg0: object, arg1: object, /) -> bool: ...

    def step(self, frames: Mapping[str, tuple[Annotated[NDArray[numpy.uint8], dict(shape=(None, None, None), device='cpu', writable=False)], PixelFormat]], arrays: Mapping[str, Annotated[NDArray[numpy.float32], dict(order='C', device='cpu', writable=False)]], executed: Annotated[NDArray[numpy.float32], dict(order='C', device='cpu', writable=False)] | None) -> NDArray: ...

    def reset(self, resting: Annotated[NDArray[numpy.float32], dict(order='C', device='cpu', writable=False)] | None) -> None: ...

class TrackerOptions:
    def __init__(self) -> None: ...

    @staticmethod
    def for_engine(engine: EngineInfo, confidence: float | None) -> TrackerOptions: ...

    @property
    def confidence(self) -> float: ...

    @confidence.setter
    def confidence(self, arg: float, /) -> None: ...

    @property
    def weak_confidence(self) -> float: ...

    @weak_confidence.setter
    def weak_confidence(self, arg: float, /) -> None: ...

    @property
    def min_iou(self) -> float: ...

    @min_iou.setter
    def min_iou(self, arg: float, /) -> None: ...

    @property
    def max_lost(self) -> int: ...

    @max_lost.setter
    def max_lost(self, arg: int, /) -> None: ...

    @property
    def trail(self) -> int: ...

    @trail.setter
    def trail(self, arg: int, /) -> None: ...

    @property
    def by_class(self) -> bool: ...

    @by_class.setter
    def by_class(self, arg: bool, /) -> None: ...

class Tracker:
    def __init__(self, arg: TrackerOptions, /) -> None: ...

    @property
    def options(self) -> TrackerOptions: ...

    def update_arrays(self, arg0: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], arg1: Annotated[NDArray[numpy.float32], dict(shape=(None,), order='C', device='cpu', writable=False)], arg2: Annotated[NDArray[numpy.int32], dict(shape=(None,), order='C', device='cpu', writable=False)], /) -> list[int]: ...

    def update_result(self, arg: Result, /) -> list[int]: ...

    def drop_weak(self, arg: Result, /) -> None: ...

    def reset(self) -> None: ...
