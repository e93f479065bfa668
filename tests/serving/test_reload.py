"""SIGHUP swaps in a rebuilt engine, if it passes its replay, and no request is lost."""

import shutil
import signal
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiny_models
from support import RED, paint


@pytest.fixture
def build(assay, tmp_path):
    """Builds the classifier again, with another name for its first class."""
    model = tiny_models.classifier(tmp_path / "model.onnx")

    def with_label(label, *flags):
        (tmp_path / "recipe.toml").write_text(f'task = "classify"\nlabels = ["{label}", "green", "blue"]')
        assay(
            "build",
            model,
            "--recipe",
            tmp_path / "recipe.toml",
            "-o",
            tmp_path / "colors.assay",
            "--json",
            *flags,
        )
        return tmp_path / "colors.assay"

    return with_label


def best_label(server, picture):
    status, reply = server.send("/v2/models/colors/predict", picture)
    assert status == 200, reply
    return reply["classes"][0]["label"]


def hang_up(server):
    """Returns what the server says of it."""
    server.process.send_signal(signal.SIGHUP)
    return next(line for line in server.process.stderr if "reloaded" in line or "keeps the engine" in line)


def test_a_rebuilt_engine_takes_over_under_load(build, serve, tmp_path):
    picture = paint(tmp_path / "red.png", RED).read_bytes()
    is_over = threading.Event()

    def ask(server):
        labels = [best_label(server, picture)]
        while not is_over.is_set():
            labels.append(best_label(server, picture))
        return [*labels, best_label(server, picture)]

    with serve(build("v0"), stderr=subprocess.PIPE) as server, ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(ask, server) for _ in range(4)]
        try:
            for version in ("v1", "v2", "v3"):
                build(version)
                assert hang_up(server) == "reloaded colors\n"
        finally:
            is_over.set()
        for labels in (client.result() for client in clients):
            assert labels == sorted(labels)
            assert (labels[0], labels[-1]) == ("v0", "v3")


def with_other_answers(engine):
    original = shutil.copy(engine, engine.with_suffix(".zip"))
    with zipfile.ZipFile(original) as whole, zipfile.ZipFile(engine, "w") as changed:
        for name in whole.namelist():
            content = whole.read(name)
            changed.writestr(name, bytes(len(content)) if "/output" in name else content)


@pytest.mark.parametrize(
    ("flags", "spoil", "cause"),
    [
        ([], with_other_answers, "gives other answers"),
        ([], lambda engine: engine.write_bytes(engine.read_bytes()[:200]), "colors.assay"),
        ([], lambda engine: engine.unlink(), "colors.assay"),
        (["--no-verify"], lambda _: None, "without --no-verify"),
    ],
)
def test_a_bad_engine_never_takes_over(build, serve, tmp_path, flags, spoil, cause):
    picture = paint(tmp_path / "red.png", RED).read_bytes()
    with serve(build("old"), stderr=subprocess.PIPE) as server:
        spoil(build("new", *flags))
        said = hang_up(server)
        assert "keeps the engine" in said
        assert cause in said
        assert best_label(server, picture) == "old"
        assert server.send("/v2/health/ready")[0] == 200
