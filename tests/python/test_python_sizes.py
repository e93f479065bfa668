"""Several sizes in one engine, from Python."""

from concurrent.futures import ThreadPoolExecutor

import assay as module
import numpy as np
import pytest
from test_sizes import convolution
from tiny_models import noise


def test_threads_that_run_different_sizes_at_once_get_their_own_answers(tmp_path):
    model, path = convolution(tmp_path / "a.onnx"), tmp_path / "a.assay"
    assert module.build(model, path, size=[(16, 32), 48], backend="cpu").sizes == [(16, 32), (48, 48)]
    engine = module.Engine(path)
    inputs = [noise(1, 3, *[(16, 32), (48, 48)][seed % 2], seed=seed) for seed in range(200)]
    expected = [engine(image=one)["y"] for one in inputs]
    with ThreadPoolExecutor(4) as pool:
        for found, right in zip(pool.map(lambda one: engine(image=one)["y"], inputs), expected, strict=True):
            np.testing.assert_array_equal(found, right)


def test_two_numbers_are_still_one_size(tmp_path):
    model, path = convolution(tmp_path / "a.onnx"), tmp_path / "a.assay"
    info = module.build(model, path, size=[16, 32], verify=False)
    assert (info.sizes, info.inputs[0].shape) == ([], (-1, 3, 16, 32))
    for size in ([], [(16, 32), (1, 2, 3)], [(16, 32), (0, 8)]):
        with pytest.raises(module.InvalidError, match="size"):
            module.build(model, path, size=size)
