"""Runs programs on this machine, with NVIDIA's libraries in reach, and never beyond a deadline."""

import contextlib
import importlib.util
import os
import shutil
import signal
import subprocess
import tarfile
import time
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1]
TOOLKIT = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
CORES = len(os.sched_getaffinity(0))
# cuDNN compiles its fused kernels with NVRTC.
LIBRARIES = ["libcudart.so.13", "libcudnn.so.9", "libcublasLt.so.13", "libnvrtc.so.13"]


@dataclass
class Finished:
    status: int | None  # None if time ran out.
    out: str = ""
    errors: str = ""

    def last_words(self) -> str:
        return f"exit {self.status}: {self.errors.strip()[-600:]}"


def find_libraries() -> dict[str, Path]:
    """From pip's packages, else the toolkit. What is in neither is left to the loader."""
    spec = importlib.util.find_spec("nvidia")
    packages = (spec.submodule_search_locations if spec else None) or []
    folders = [folder for package in packages for folder in sorted(Path(package).glob("*/lib"))]
    folders += [TOOLKIT / "lib64", TOOLKIT / "lib"]
    found: dict[str, Path] = {}
    for folder in folders:
        for name in LIBRARIES:
            if (folder / name).exists():
                found.setdefault(name, folder)
    return found


def find_sanitizer() -> str | None:
    return shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=TOOLKIT / "bin")


class Machine:
    def __init__(self, scratch: Path, backend: str) -> None:
        self.scratch = scratch
        self.backend = backend
        self.libraries = find_libraries()
        self.running: set[int] = set()
        self.stopped = False
        with tarfile.open(FOLDER / "payload.tar.gz") as payload:
            payload.extractall(scratch, filter="data")
        self.program = scratch / "assay/bin/assay"
        paths = [*map(str, self.libraries.values()), os.environ.get("LD_LIBRARY_PATH", "")]
        self.environment = os.environ | {
            "LD_LIBRARY_PATH": ":".join(dict.fromkeys(filter(None, paths))),
            "XDG_CACHE_HOME": str(scratch / "cache"),
            "TORCHINDUCTOR_CACHE_DIR": str(scratch / "inductor"),
            "TORCHINDUCTOR_COMPILE_THREADS": "2",
            "TRITON_CACHE_DIR": str(scratch / "triton"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def run(self, *command: object, deadline: float) -> Finished:
        if self.stopped or time.monotonic() >= deadline:
            return Finished(None)
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=FOLDER,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            process_group=0,  # So that a compiler's workers end with it.
        )
        self.running.add(process.pid)
        try:
            out, errors = process.communicate(timeout=deadline - time.monotonic())
            return Finished(process.returncode, out, errors)
        except subprocess.TimeoutExpired as expired:
            return Finished(None, (expired.stdout or b"").decode(errors="replace"))
        finally:
            if process.returncode is None:
                kill_group(process.pid)
                with contextlib.suppress(subprocess.TimeoutExpired):  # A hung driver does not let go.
                    process.wait(2)
            self.running.discard(process.pid)

    def stop(self) -> None:
        """Programs in groups of their own do not get the terminal's Ctrl-C."""
        self.stopped = True
        for group in list(self.running):
            kill_group(group)


def kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
