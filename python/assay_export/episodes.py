"""Writes a LeRobot data set as Assay's episodes: a folder for each, named as episode_000012.

CAMERA/000000.ppm  a frame for each step
observations.npz   a row for each step, of each tensor that the caller gives
actions.csv        a row for each step
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np

from .errors import Refusal, Unavailable, describe
from .lerobot_data_set import ACTION, DataSet, Episode, Frame

# The limits on samples, whatever the size of the data set.
MOST_EPISODES = 8
MOST_STEPS = 2048
MOST_BYTES = 512 << 20
_SHORTEST_EXCERPT = 32  # Fewer episodes are better than excerpts in which nothing happens.


def _write_frame(stem: Path, frame: Frame) -> None:
    if isinstance(frame, bytes):
        stem.with_suffix(".jpg" if frame.startswith(b"\xff\xd8") else ".png").write_bytes(frame)
    else:
        header = f"P6\n{frame.shape[1]} {frame.shape[0]}\n255\n"
        stem.with_suffix(".ppm").write_bytes(header.encode() + frame.tobytes())


def _write_files(data_set: DataSet, episode: Episode, steps: range, folder: Path) -> None:
    folder.mkdir(parents=True)
    actions = data_set.values(episode, ACTION, steps)
    np.savetxt(folder / "actions.csv", actions.reshape(len(steps), -1), "%.8e", ",")
    tensors: dict[str, Any] = {name: data_set.values(episode, name, steps) for name in data_set.tensors}
    if tensors:
        np.savez(folder / "observations.npz", **tensors)
    for camera in data_set.cameras:
        if Path(camera).name != camera or camera == "..":
            raise Refusal(f"the camera '{camera}' cannot be the name of a folder: rename it")
        (folder / camera).mkdir()
        for step, frame in zip(steps, data_set.frames(episode, camera, steps), strict=True):
            _write_frame(folder / camera / f"{step:06d}", frame)


def _write_episode(data_set: DataSet, episode: Episode, steps: range, into: Path) -> Path:
    folder = into / f"episode_{episode.index:06d}"
    try:
        _write_files(data_set, episode, steps, folder)
    except OSError as error:
        shutil.rmtree(into, ignore_errors=True)  # A full disk must still take this message.
        raise Unavailable(
            f"cannot write episode {episode.index} to a temporary folder: {describe(error)}\n"
            "Make room, or set TMPDIR to another."
        ) from error
    return folder


def choose_excerpts(episodes: list[Episode], bytes_of_step: int) -> list[tuple[Episode, range]]:
    """Spreads over the episodes. Where they must be cut, each excerpt starts later in its own episode."""
    budget = max(1, min(MOST_STEPS, MOST_BYTES // max(1, bytes_of_step)))
    count = max(1, min(MOST_EPISODES, len(episodes), budget // _SHORTEST_EXCERPT))
    excerpts = []
    for place in np.linspace(0, 1, count):
        episode = episodes[round(place * (len(episodes) - 1))]
        length = min(episode.length, budget // count)
        start = round(place * (episode.length - length))
        excerpts.append((episode, range(start, start + length)))
    return excerpts


def write_samples(data_set: DataSet, into: Path) -> None:
    for episode, steps in choose_excerpts(data_set.episodes, data_set.bytes_of_step()):
        _write_episode(data_set, episode, steps, into)


def write_each(data_set: DataSet, into: Path) -> None:
    """Keeps one episode on disk at a time: prints its number, and waits for a line before removing it."""
    for episode in data_set.episodes:
        folder = _write_episode(data_set, episode, range(episode.length), into)
        print(episode.index, flush=True)
        if not sys.stdin.readline():
            return
        shutil.rmtree(folder)
