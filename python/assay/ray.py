"""Engines on Ray Data. It needs `pip install "ray[data]"`.

assay.ray.run_folder("yolo.assay", "photos/", "results/")
"""

from __future__ import annotations

import io
import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Color
from ._core import Result
from ._options import AnyPath
from .engine import Engine, list_pictures
from .errors import InvalidError, UnavailableError, UnsupportedError

try:
    import pyarrow as pa
    import pyarrow.dataset
    import pyarrow.fs
    import ray.data
    from ray.data.block import BlockAccessor
except ImportError as error:
    raise UnavailableError(f'assay.ray needs Ray Data ({error}): pip install "ray[data]"') from error

_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif")
_FLOATS = pa.list_(pa.float32())
_SCORED = [("index", pa.int32()), ("label", pa.string()), ("score", pa.float32())]

# By what a result holds. The types are stated, so that a block of nothing but errors has the others' schema.
_COLUMNS = {
    "classes": pa.list_(pa.struct(_SCORED)),
    "mask": pa.binary(),
    "tensors": pa.binary(),
    "depth": pa.binary(),
    "embedding": _FLOATS,
}
_BOX_FIELDS = {
    "instances": [("rle", pa.struct([("size", pa.list_(pa.int32())), ("counts", pa.string())]))],
    "pose": [("keypoints", pa.list_(_FLOATS))],
    "obb": [("polygon", pa.list_(_FLOATS)), ("xywhr", _FLOATS)],
}


def _text(value: object) -> str:
    """Parquet holds only UTF-8, which a file's name need not be."""
    return os.fsencode(str(value)).decode(errors="replace")


def _box_fields(result: Result) -> list[tuple[str, Any]]:
    return [*_SCORED, ("xyxy", _FLOATS), *_BOX_FIELDS.get(result.task, [])]


def _columns_for(result: Result) -> dict[str, Any]:
    """Returns the name and the type of each column that such results fill."""
    held = [name for name in ("mask", "depth", "embedding") if getattr(result, name) is not None]
    held += [name for name in ("classes", "tensors") if getattr(result, name)]
    columns = {name: _COLUMNS[name] for name in held}
    if result.has_boxes:
        columns["boxes"] = pa.list_(pa.struct(_box_fields(result)))
    return columns


def _cell(result: Result, column: str) -> Any:
    if column == "classes":
        return [{"index": one.index, "label": one.label, "score": one.score} for one in result.classes]
    if column == "boxes":
        names = [name for name, _ in _box_fields(result)]
        return [{name: _plain(getattr(one, name)) for name in names} for one in result.boxes]
    if column == "mask":
        return _core.encode_mask(result)
    if column == "embedding":
        return result.embedding
    file = io.BytesIO()
    if result.depth is not None and column == "depth":
        np.save(file, result.depth)
    else:
        np.savez(file, allow_pickle=False, **result.tensors)
    return file.getvalue()


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


def _locate(place: AnyPath) -> tuple[Any, str]:
    text = os.fspath(place)
    if "://" not in text:
        return pyarrow.fs.LocalFileSystem(), str(Path(text).absolute())
    filesystem, path = pyarrow.fs.FileSystem.from_uri(text)
    return filesystem, path


class Predictor:
    """An engine as an actor: `dataset.map_batches(Predictor, fn_constructor_args=["yolo.assay"], ...)`.

    `column` holds paths, files' bytes, or uint8 arrays whose `color` is stated. The result has the same
    columns, the task's own, and `error`. `threads` defaults to the actor's
    CPUs. `options` are those of a call to an Engine.
    """

    def __init__(
        self,
        engine: AnyPath,
        column: str = "path",
        *,
        color: Color | None = None,
        threads: int | None = None,
        filesystem: Any = None,
        **options: Any,
    ) -> None:
        if threads is None:
            is_actor = ray.is_initialized() and ray.get_runtime_context().get_actor_id()
            threads = (
                max(1, int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1)))
                if is_actor
                else 0
            )
        self.engine = Engine(engine, threads=threads)
        if self.engine.info.task in (None, "policy"):
            raise InvalidError("the engine takes no pictures: build it with a recipe that does")
        self.column, self.filesystem = column, filesystem
        self.options: dict[str, Any] = options | {"color": color}
        # A wrong option must fail the job, and not each of its rows.
        self._result_columns = _columns_for(
            self.engine(np.zeros((8, 8, 3), np.uint8), color="rgb", **options)
        )

    def __call__(self, batch: Mapping[str, Any] | pa.Table) -> pa.Table:
        names = batch.column_names if isinstance(batch, pa.Table) else list(batch)
        if self.column not in names:
            raise InvalidError(
                f"there is no column '{self.column}', only {', '.join(names)}: name one of those"
            )
        taken = {*self._result_columns, "error"}.intersection(names)
        # A model that once gave only raw tensors still runs on a table that has its own boxes or masks.
        if needed := taken & {"tensors", "error"} if "tensors" in self._result_columns else taken:
            raise InvalidError(f"the results would replace the column '{needed.pop()}': rename it")
        for name in taken:
            warnings.warn(f"the table keeps its own '{name}': rename it to get the results'", stacklevel=2)
        given = batch[self.column]
        pictures = given.to_pylist() if isinstance(batch, pa.Table) else list(given)
        if self.options["color"] is None and any(isinstance(one, np.ndarray) for one in pictures):
            raise InvalidError("arrays need their colour order: give color='rgb' or 'bgr'")
        # Ray knows best how to turn the columns that it gave us back into a table.
        table = BlockAccessor.for_block(BlockAccessor.batch_to_block(batch)).to_arrow()
        for name, values in self._columns(pictures).items():
            if name not in taken:
                table = table.append_column(name, values)
        return table

    def _columns(self, pictures: list[Any]) -> dict[str, Any]:
        most = self.engine.info.batch[2]
        rows = [row for at in range(0, len(pictures), most) for row in self._run(pictures[at : at + most])]
        columns = {
            name: pa.array([cells and cells[name] for cells, _ in rows], kind)
            for name, kind in self._result_columns.items()
        }
        return columns | {"error": pa.array([error for _, error in rows], pa.string())}

    def _read(self, picture: Any) -> Any:
        if picture is None:
            raise InvalidError("there is no picture in this row: give its path, its bytes or an array")
        if self.filesystem is None or not isinstance(picture, str):
            return picture
        with self.filesystem.open_input_stream(picture.split("://")[-1], compression=None) as file:
            return file.read()

    def _run(self, pictures: list[Any]) -> list[tuple[Any, str | None]]:
        """A result or an error for each. One bad picture does not cost the others theirs."""
        try:
            results = self.engine([self._read(one) for one in pictures], **self.options)
            return [({name: _cell(one, name) for name in self._result_columns}, None) for one in results]
        except (InvalidError, UnsupportedError, FileNotFoundError, PermissionError) as error:
            if len(pictures) == 1:
                return [(None, _text(error))]
        return [row for one in pictures for row in self._run([one])]


class _FolderPredictor(Predictor):
    """The engine comes from the object store. Paths come as bytes, so that one that is not UTF-8 is found."""

    def __init__(self, stored: list[Any], **options: Any) -> None:
        with tempfile.NamedTemporaryFile(suffix=".assay") as file:
            file.write(ray.get(stored[0]))
            file.flush()
            super().__init__(file.name, **options)

    def __call__(self, batch: Mapping[str, Any]) -> pa.Table:
        paths = [os.fsdecode(path) for path in batch["path"]]
        return pa.table({"input": [_text(path) for path in paths], **self._columns(paths)})


class Summary(NamedTuple):
    rows: int
    errors: int


def _list(folder: AnyPath) -> list[str]:
    filesystem, root = _locate(folder)
    if "://" not in os.fspath(folder):
        return [str(path) for path in list_pictures(root)]
    scheme = os.fspath(folder).split("://")[0]
    files = filesystem.get_file_info(pyarrow.fs.FileSelector(root, recursive=True))
    return sorted(
        f"{scheme}://{file.path}"
        for file in files
        if file.is_file and file.path.lower().endswith(_SUFFIXES) and "/." not in file.path[len(root) :]
    )


def run_folder(
    engine: AnyPath,
    folder: AnyPath,
    output: AnyPath,
    *,
    workers: int | None = None,
    cpus: int = 1,
    gpus: float = 0,
    batch_size: int = 32,
    **options: Any,
) -> Summary:
    """Writes a row of Parquet for each picture: `input`, the task's column, and `error`.

    `folder` and `output` are paths that every node sees, or addresses such as s3://bucket/photos. The engine
    is sent to the workers. Each has `cpus` and `gpus`, and by default they fill the cluster.
    """
    if min(cpus, batch_size, 1 if workers is None else workers) < 1 or gpus < 0:
        raise InvalidError("workers, cpus and batch_size must be at least 1, and gpus at least 0")
    if unknown := options.keys() - {"top", "confidence", "iou", "threads"}:
        raise TypeError(f"there is no option '{unknown.pop()}'; a run takes top, confidence, iou and threads")
    paths = _list(folder)
    if not paths:
        raise InvalidError(f"the folder '{folder}' holds no pictures: name one that does")
    filesystem, target = _locate(output)
    kind = filesystem.get_file_info(target).type
    if kind == pyarrow.fs.FileType.File or filesystem.get_file_info(
        pyarrow.fs.FileSelector(target, allow_not_found=True)
    ):
        raise InvalidError(
            f"'{output}' is not empty, and its rows would be mixed with the new ones: name another"
        )
    if not Path(engine).is_file():
        raise InvalidError(f"'{engine}' is no engine file: name one that `assay build` wrote")
    if not ray.is_initialized():
        ray.init()
    blocks = -(-len(paths) // batch_size)
    resources = ray.cluster_resources()
    if (
        room := int(min(resources.get("CPU", 0) // cpus, resources.get("GPU", 0) // gpus if gpus else blocks))
    ) < 1:
        raise UnavailableError(
            f"the cluster has no room for a worker of {cpus} CPUs and {gpus} GPUs: ask for fewer"
        )

    table = pa.table({"path": pa.array([os.fsencode(path) for path in paths], pa.binary())})
    results = ray.data.from_arrow(table, override_num_blocks=min(blocks, 10_000)).map_batches(
        _FolderPredictor,
        fn_constructor_args=[[ray.put(Path(engine).read_bytes())]],
        fn_constructor_kwargs=options
        | {"filesystem": _locate(folder)[0] if "://" in os.fspath(folder) else None},
        compute=ray.data.ActorPoolStrategy(size=min(workers or room, room, blocks)),
        batch_size=batch_size,
        num_cpus=cpus,
        num_gpus=gpus,
    )
    # The workers may hold every CPU, and writing would then never start.
    results.write_parquet(target, filesystem=filesystem, ray_remote_args={"num_cpus": 0})
    written = pyarrow.dataset.dataset(target, filesystem=filesystem)
    return Summary(written.count_rows(), written.count_rows(pyarrow.dataset.field("error").is_valid()))
