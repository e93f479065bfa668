"""A kill or a full disk, in the middle of a write, leaves every earlier file whole."""

import resource
import signal

import numpy as np
import pytest
from support import BLUE, RED, paint


@pytest.fixture(params=["kill", "full disk"])
def cut_short(assay, request):
    """No file may pass 50 bytes. The system kills a writer that tries, unless it ignores the signal."""
    is_kill = request.param == "kill"

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_kill else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def run(folder, *arguments):
        def contents():
            return {
                path: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".assay-")
            }

        before = contents()
        status = -signal.SIGXFSZ if is_kill else 2
        result = assay(*arguments, preexec_fn=limit, restore_signals=False, status=status)
        assert before
        assert contents() == before
        assert is_kill or "free some space" in result.stderr
        assert is_kill or not list(folder.glob(".assay-*"))
        assay(*arguments)
        assert contents() != before

    return run


def test_a_build(assay, cut_short, model, tmp_path):
    engine = tmp_path / "out/a.assay"
    assay("build", model, "-o", engine)
    cut_short(engine.parent, "build", model, "-o", engine, "--batch", 2)


def test_a_run_of_pictures(assay, cut_short, segmenter, tmp_path):
    arguments = ("run", segmenter, paint(tmp_path / "a.png", RED), "-o", tmp_path / "out")
    assay(*arguments)
    paint(tmp_path / "a.png", BLUE)
    cut_short(tmp_path / "out", *arguments)


def test_a_run_of_tensors(assay, cut_short, classifier, tmp_path):
    arguments = ("run", classifier, tmp_path / "a.npz", "-o", tmp_path / "out/a.npz")
    np.savez(tmp_path / "a.npz", image=np.zeros((1, 3, 16, 16)))
    assay(*arguments)
    np.savez(tmp_path / "a.npz", image=np.ones((1, 3, 16, 16)))
    cut_short(tmp_path / "out", *arguments)
