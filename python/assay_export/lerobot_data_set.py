"""Reads a LeRobot data set of format 2 or 3, with pyarrow and PyAV. It needs neither LeRobot nor PyTorch."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyarrow import parquet

from .errors import Refusal, quoted, refusing, require

ACTION = "action"
_ADVICE = "Copy the data set again, with all its files."
Frame = bytes | NDArray[np.uint8]  # A picture file, or RGB pixels.


@dataclass
class Episode:
    index: int
    length: int
    table: Path
    videos: dict[str, tuple[Path, float]]  # Each camera's file, and the second at which the episode starts.


def _decode(path: Path, times: Sequence[float], tolerance: float) -> Iterator[Frame]:
    """Yields the frame at each of the rising times."""
    import av

    # With an open file and a named format, FFmpeg follows no playlist that poses as the video.
    with path.open("rb") as file, av.open(file, format="mp4") as container:
        stream = container.streams.video[0]
        container.seek(max(0, int((times[0] - tolerance) / stream.time_base)), stream=stream)
        frames = container.decode(stream)
        for time in times:
            frame = next((one for one in frames if one.time >= time - tolerance), None)
            if frame is None or frame.time > time + tolerance:
                raise ValueError(f"it has no frame at {time:.3f} s")
            yield frame.to_ndarray(format="rgb24")


class DataSet:
    """The features of a data set that one policy takes, and the actions."""

    def __init__(self, folder: Path, cameras: Sequence[str], tensors: Sequence[str]) -> None:
        self.folder, self.cameras, self.tensors = folder, list(cameras), list(tensors)
        with refusing(f"cannot read '{folder / 'meta/info.json'}'", _ADVICE):
            self._info = json.loads((folder / "meta/info.json").read_text("utf-8"))
            version, self._fps = str(self._info["codebase_version"]), float(self._info["fps"])
            self._types = {name: feature["dtype"] for name, feature in self._info["features"].items()}
        if not version.startswith(("v2.", "v3.")):
            raise Refusal(
                f"'{folder}' has LeRobot's format {version}, and only v2 and v3 can be read: convert it"
            )
        self._check_features()
        self._filmed = [camera for camera in cameras if self._types[camera] == "video"]
        require(*["av"] * bool(self._filmed), purpose="reading a LeRobot data set")
        with refusing(f"cannot read the list of episodes in '{folder / 'meta'}'", _ADVICE):
            listed = self._list_shared_files() if version.startswith("v3.") else self._list_own_files()
            self.episodes = sorted((one for one in listed if one.length > 0), key=lambda one: one.index)
        if not self.episodes:
            raise Refusal(f"'{folder}' lists no episodes: record some, and call the writer's finalize()")

    def _check_features(self) -> None:
        pictures = [name for name, kind in self._types.items() if kind in ("video", "image")]
        numbers = [name for name, kind in self._types.items() if kind not in ("video", "image", "string")]
        for kind, wanted, present in (
            ("camera", self.cameras, pictures),
            ("feature", [*self.tensors, ACTION], numbers),
        ):
            if missing := [name for name in wanted if name not in present]:
                raise Refusal(
                    f"the policy needs the {kind} {quoted(missing)}, but '{self.folder}' has "
                    f"{quoted(present, 12) or 'none'}: give a data set with the policy's names"
                )

    def _file(self, template: str, **fields: Any) -> Path:
        name = Path(self._info[template].format(**fields))
        if name.is_absolute() or ".." in name.parts:
            raise ValueError(f"'{name}' lies outside the data set")
        return self.folder / name

    def _list_shared_files(self) -> Iterator[Episode]:
        """Format 3, in which a file holds many episodes."""

        def place(row: dict[str, Any], prefix: str) -> dict[str, int]:
            return {key: row[f"{prefix}/{key}"] for key in ("chunk_index", "file_index")}

        for path in (self.folder / "meta/episodes").glob("*/*.parquet"):
            columns = [name for name in parquet.read_schema(path).names if not name.startswith("stats/")]
            for row in parquet.read_table(path, columns=columns).to_pylist():
                videos = {
                    camera: (
                        self._file("video_path", video_key=camera, **place(row, f"videos/{camera}")),
                        row[f"videos/{camera}/from_timestamp"],
                    )
                    for camera in self._filmed
                }
                table = self._file("data_path", **place(row, "data"))
                yield Episode(row["episode_index"], row["length"], table, videos)

    def _list_own_files(self) -> Iterator[Episode]:
        """Format 2, in which each episode has its own files."""
        lines = (self.folder / "meta/episodes.jsonl").read_text("utf-8").splitlines()
        for row in map(json.loads, filter(str.strip, lines)):
            index = row["episode_index"]
            place = {"episode_index": index, "episode_chunk": index // self._info["chunks_size"]}
            videos = {name: (self._file("video_path", video_key=name, **place), 0.0) for name in self._filmed}
            yield Episode(index, row["length"], self._file("data_path", **place), videos)

    def bytes_of_step(self) -> int:
        """Returns the size of one step's pixels and numbers, uncompressed."""
        sizes = {name: math.prod(feature["shape"]) for name, feature in self._info["features"].items()}
        return int(sum(sizes[name] for name in self.cameras) + 4 * sum(sizes[name] for name in self.tensors))

    def _column(self, episode: Episode, name: str, steps: range) -> list[Any]:
        with refusing(f"cannot read '{name}' from '{episode.table}'", _ADVICE):
            own = [("episode_index", "=", episode.index)]
            table = parquet.read_table(episode.table, columns=[name, "frame_index"], filters=own)
        if len(table) != episode.length:
            raise Refusal(
                f"'{episode.table}' has {len(table)} steps of episode {episode.index}, but the list of "
                f"episodes says {episode.length}. {_ADVICE}"
            )
        return list(table.sort_by("frame_index")[name][steps.start : steps.stop].to_pylist())

    def values(self, episode: Episode, name: str, steps: range) -> NDArray[np.float32]:
        """Returns a row for each step."""
        rows = self._column(episode, name, steps)
        with refusing(f"'{name}' in '{episode.table}' is no array of numbers", _ADVICE):
            values = np.array(rows, np.float32)
        if len(faults := np.argwhere(~np.isfinite(values))):
            raise Refusal(
                f"'{name}' in '{episode.table}' is missing or not finite at step {steps[faults[0][0]]} of "
                f"episode {episode.index}: correct it, or delete that episode"
            )
        return values[:, None] if values.ndim == 1 else values

    def frames(self, episode: Episode, camera: str, steps: range) -> Iterator[Frame]:
        if camera in episode.videos:
            path, start = episode.videos[camera]
            times = start + self.values(episode, "timestamp", steps).ravel().astype(np.float64)
            with refusing(f"cannot read episode {episode.index} from '{path}'", _ADVICE):
                yield from _decode(path, times.tolist(), 0.5 / self._fps)
            return
        for step, picture in zip(steps, self._column(episode, camera, steps), strict=True):
            if not picture or not picture.get("bytes"):
                raise Refusal(
                    f"'{episode.table}' holds no picture of '{camera}' at step {step} of episode "
                    f"{episode.index}. {_ADVICE}"
                )
            yield picture["bytes"]
