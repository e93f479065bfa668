"""The figures of the sensitivity check, and its limit in 8 bits."""

import re

import numpy as np
import pytest
from gate import assert_says, checks_of
from support import json_of
from tiny_models import floats, node, noise


@pytest.fixture
def weighted_sum(save):
    def make(gain):
        nodes = [node("Mul", ["quiet", "gain"], ["scaled"]), node("Add", ["loud", "scaled"], ["y"])]
        return save(nodes, {"loud": [1, 8], "quiet": [1, 8]}, {"y": [1, 8]}, {"gain": floats(gain)})

    return make


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime", "mock"])
def test_each_input_has_its_figures(assay, weighted_sum, mock, describe, output, tmp_path, backend):
    np.savez(tmp_path / "in.npz", loud=np.full((1, 8), 8, np.float32), quiet=np.full((1, 8), 8, np.float32))
    flags = (
        "build",
        weighted_sum(0.25),
        "-o",
        output,
        "--backend",
        backend,
        "--samples",
        tmp_path / "in.npz",
    )
    text = assay(*flags, env=mock()).stdout
    loud, quiet = json_of(assay(*flags, "--json", env=mock()))["sensitivity"]
    assert (loud["input"], quiet["input"]) == ("loud", "quiet")
    assert loud["model"] == pytest.approx(4 * quiet["model"], rel=0.2)
    for one in (loud, quiet):
        assert one["engine"] == pytest.approx(one["model"], rel=1e-4)
        assert re.search(rf"\n +{one['input']} +{one['model']:.2g} +{one['engine']:.2g}\n", text)
    assert describe(output)["sensitivity"] == [loud, quiet]


def test_an_input_that_reaches_no_output_has_none(assay, save):
    model = save([node("Relu", ["used"], ["y"])], {"used": [1, 8], "unused": [1, 8]}, {"y": [1, 8]})
    figures = json_of(assay("verify", model, "--json", status=1))["sensitivity"]
    assert figures[1] == {"input": "unused", "model": 0, "engine": 0}


@pytest.mark.parametrize(("gain", "status"), [(1, 0), (0.0008, 1)])
def test_a_response_that_is_all_rounding_noise_fails(assay, save, tmp_path, gain, status):
    """The quiet input moves the sum by a fraction of a step, and so now and then tips it over to the next."""
    nodes = [
        node("MatMul", ["loud", "mix"], ["mixed"]),
        node("MatMul", ["quiet", "gain"], ["scaled"]),
        node("Sum", ["mixed", "scaled"], ["y"]),
    ]
    constants = {"mix": np.diag(noise(512) / 2 + 0.5), "gain": np.eye(512, dtype=np.float32) * gain / 2}
    model = save(nodes, {"loud": [1, 512], "quiet": [1, 512]}, {"y": [1, 512]}, constants)
    np.savez(tmp_path / "in.npz", loud=noise(48, 512), quiet=noise(48, 512, seed=1))
    flags = ("--precision", "int8", "--samples", tmp_path / "in.npz", "--json")
    report = json_of(assay("verify", model, *flags, status=status))
    quiet = report["sensitivity"][1]
    assert (quiet["engine"] > 4 * quiet["model"]) == bool(status)
    assert_says(checks_of(report)["sensitivity"], *(("fail", "'quiet'", "noise") if status else ("pass",)))
