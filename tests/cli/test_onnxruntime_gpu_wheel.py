"""The real onnxruntime-gpu, as far as it goes here. `make onnxruntime-gpu-check` runs these."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import json_of

BACKENDS = ["onnxruntime-cuda", "onnxruntime-tensorrt"]


@pytest.fixture(scope="module")
def packages():
    if "ASSAY_ONNXRUNTIME_GPU" not in os.environ:
        pytest.skip("the onnxruntime-gpu wheel is too large for every run: use `make onnxruntime-gpu-check`")
    return Path(os.environ["ASSAY_ONNXRUNTIME_GPU"]).resolve()


@pytest.fixture(scope="module")
def version(packages):
    return re.search(r'__version__ = "(.+)"', (packages / "onnxruntime/__init__.py").read_text())[1]


@pytest.fixture
def no_driver():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return
    pytest.skip("this machine has an NVIDIA driver")


@pytest.mark.parametrize("backend", BACKENDS)
def test_it_loads_and_the_driver_is_named(assay, model, output, version, no_driver, backend):
    message = assay("build", model, "-o", output, "--backend", backend, status=2).stderr
    assert f"ONNX Runtime {version} is loaded" in message
    assert "no NVIDIA driver" in message
    assert ("libnvinfer.so" in message) == (backend == "onnxruntime-tensorrt")
    assert not output.exists()


def test_our_own_copy_still_gates_beside_it(assay, model, output, packages, no_driver):
    assert json_of(assay("build", model, "-o", output, "--json"))["backend"] in {"cpu", "onnxruntime"}


def test_python_loads_it_beside_the_package_s_own_module(model, output, packages, version, no_driver):
    code = f"import assay; assay.build({str(model)!r}, {str(output)!r}, backend='onnxruntime-cuda')"
    variables = {name: value for name, value in os.environ.items() if name != "ASSAY_ONNXRUNTIME_GPU"}
    code = f"import sys; sys.path.append({str(packages)!r}); import onnxruntime; {code}"
    result = subprocess.run(
        [sys.executable, "-s", "-c", code], env=variables, capture_output=True, text=True, check=False
    )
    assert (
        f"UnavailableError: the back end 'onnxruntime-cuda' is not present: ONNX Runtime {version}"
        in result.stderr
    )


def test_its_cuda_provider_takes_our_settings_and_gets_as_far_as_the_device(
    assay, program, model, output, packages, no_driver
):
    """The stand-in driver names a GPU, and nothing more, so the CUDA runtime fails at its first call."""
    driver = program.parents[1] / "tests/onnxruntime_gpu/driver"
    env = os.environ | {"LD_LIBRARY_PATH": str(driver), "ASSAY_STAND_IN_GPU": "Orin"}
    message = assay("build", model, "-o", output, "--backend", "onnxruntime-cuda", status=2, env=env).stderr
    assert "CUDA failure" in message
    assert not output.exists()
