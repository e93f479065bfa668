#!/usr/bin/env python3
"""A policy's step from Python, beside ONNX Runtime's `run` with the state carried by hand."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import assay
import numpy as np
import onnxruntime

STEPS, TURNS = 2000, 25


def microseconds(step: Callable[[], object]) -> float:
    time.sleep(0.05)  # For the other's workers to stop spinning.
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    return (time.perf_counter() - start) / STEPS * 1e6


def peer_step(model: Path, threads: int, seen: dict[str, Any]) -> Callable[[], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in session.get_outputs()]
    states = [one for one in session.get_inputs() if one.name not in seen]
    feed = seen | {one.name: np.zeros(one.shape, np.float32) for one in states}
    carried = [(one.name, names.index(one.name.removesuffix("_in") + "_out")) for one in states]

    def step() -> Any:
        outputs = session.run(None, feed)
        for name, index in carried:
            feed[name] = outputs[index]
        return outputs[0]

    return step


def compare(model: Path, folder: Path) -> None:
    recipe, engine = folder / "recipe.toml", folder / "policy.assay"
    recipe.write_text('task = "policy"\n')
    assay.build(model, engine, recipe=recipe, backend="cpu")
    policy = assay.Policy(engine)
    random = np.random.default_rng(0)
    seen = {
        one.name: random.standard_normal([length or 1 for length in one.shape], np.float32)
        for one in policy.tensors
    }
    steps = [lambda: policy.step(seen), *(peer_step(model, threads, seen) for threads in (1, 2))]
    for _ in range(10):
        own, *others = (step() for step in steps)
        np.testing.assert_allclose(own, others[0].ravel(), atol=1e-3)
    turns = [[microseconds(step) for step in steps] for _ in range(TURNS)]
    ours, one, two = (median(times) for times in zip(*turns, strict=True))
    print(
        f"{model}: Assay {ours:.1f} us; ONNX Runtime {one:.1f} on 1 thread, {two:.1f} on 2; "
        f"{min(one, two) / ours:.2f} times the faster"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="policies whose first output is the action")
    for path in parser.parse_args().models:
        with tempfile.TemporaryDirectory() as temporary:
            compare(path, Path(temporary))
