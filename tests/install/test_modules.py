"""assay-build-module, which compiles a vendor's back end with the system's compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOOLS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def installed(program, tmp_path_factory):
    """Laid out as the archive is, and without the modules that the checkout has built."""
    prefix = tmp_path_factory.mktemp("with space")
    subprocess.run([TOOLS / "cmake", "--install", program.parents[1], "--prefix", prefix], check=True)
    for module in prefix.glob("lib/assay/lib/libassay_*.so"):
        module.unlink()
    return prefix / "lib/assay"


@pytest.fixture
def build_module(installed):
    compiler = shutil.which("g++", path="/usr/bin")
    if compiler is None or int(subprocess.check_output([compiler, "-dumpversion"]).split(b".")[0]) < 11:
        pytest.skip("the system has no GCC 11 or later")

    def run(*arguments):
        result = subprocess.run(
            [installed / "bin/assay-build-module", *arguments],
            env=os.environ | {"CXX": compiler, "PATH": f"{os.environ['PATH']}:{TOOLS}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        return result.returncode, " ".join(result.stdout.split())  # CMake wraps its messages.

    return run


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.slow
def test_cuda_is_built_and_loads(build_module, installed, program):
    if not (program.parents[1] / "lib/libassay_cuda.so").exists():
        pytest.skip("CUDA or cuDNN is not installed")
    status, output = build_module("cuda", "-DCMAKE_CUDA_ARCHITECTURES=87")
    assert status == 0, output
    script = """
import ctypes, sys
version = ctypes.CDLL(sys.argv[1]).AssayModuleVersion
version.restype = ctypes.c_char_p
print(version().decode())
"""
    version = subprocess.check_output(
        [sys.executable, "-c", script, installed / "lib/libassay_cuda.so"], text=True
    )
    assert version == (installed / "share/assay/VERSION").read_text()


def test_an_old_tensorrt_is_found_in_multiarch_folders_and_named(build_module, installed, tmp_path):
    triple = f"{os.uname().machine}-linux-gnu"
    write_files(
        tmp_path,
        {
            f"include/{triple}/NvInfer.h": "",
            f"include/{triple}/NvInferVersion.h": "#define NV_TENSORRT_MAJOR 8 //!< TensorRT 8.\n",
            **{f"lib/{triple}/lib{name}.so": "" for name in ("nvinfer", "nvinfer_plugin", "nvonnxparser")},
        },
    )
    status, output = build_module("tensorrt", f"-DTensorRT_ROOT={tmp_path}", "-DASSAY_CUDA=OFF")
    assert status != 0
    assert f"include/{triple} has TensorRT 8, and 10 or later is needed" in output
    assert not (installed / "lib/libassay_tensorrt.so").exists()


def test_an_old_hailort_is_named(build_module, tmp_path):
    write_files(tmp_path, {"include/hailo/hailort.hpp": "", "lib/libhailort.so.4.17.0": ""})
    (tmp_path / "lib/libhailort.so").symlink_to("libhailort.so.4.17.0")
    status, output = build_module("hailo", f"-DHailoRT_ROOT={tmp_path}")
    assert status != 0
    assert "is HailoRT 4.17.0, and 4.18 or later is needed" in output


def test_an_unknown_module_gets_the_usage(build_module):
    status, output = build_module("opencl")
    assert status == 2
    assert output.startswith("usage: assay-build-module cuda|tensorrt|hailo")
