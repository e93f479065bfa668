"""Engines, and servers on loopback."""

import http.client
import json
import subprocess

import pytest
import tiny_models
from support import DEMO
from tiny_heads import anchors, halves, planted, ultralytics


@pytest.fixture(scope="session")
def engines(assay, tmp_path_factory):
    """A folder with classifier, detector, arithmetic and shapes, the demo's U-Net."""
    folder = tmp_path_factory.mktemp("engines")
    (folder / "recipe.toml").write_text('task = "classify"\nlabels = ["<b>red</b>", "green", "blue"]')
    for name, flags in {
        "classifier": ("--batch", "1,2,4", "--recipe", folder / "recipe.toml"),
        "arithmetic": ("--batch", "1,2,4"),
        "detector": (),
    }.items():
        model = getattr(tiny_models, name)(folder / f"{name}.onnx")
        assay("build", model, "-o", folder / f"{name}.assay", "--backend", "cpu", *flags)
    assay("build", DEMO / "shapes.onnx", "--recipe", DEMO / "recipe.toml", "-o", folder / "shapes.assay")
    return folder


@pytest.fixture(scope="session")
def instances(assay, tmp_path_factory):
    """An engine that returns raw tensors beside one box with a mask."""
    folder = tmp_path_factory.mktemp("instances")
    outputs = {"output0": anchors([[32, 32, 32, 16, 0, 0.9, 1, 0]], [0, 0]), "output1": halves()}
    assay("build", planted(folder / "m.onnx", outputs, ultralytics("segment")), "-o", folder / "masks.assay")
    return folder / "masks.assay"


@pytest.fixture(scope="session")
def yolo(assay, shared_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("yolo") / "yolo.assay"
    assay(
        "build",
        shared_data / "models/yolo11n.onnx",
        "-o",
        path,
        "--size",
        320,
        "--backend",
        "cpu",
        "--no-verify",
    )
    return path


class Server:
    def __init__(self, program, *arguments, **options):
        command = [program, "serve", *map(str, arguments), "--port", "0", "--json"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
        self.url = json.loads(self.process.stdout.readline())["url"]
        self.address = self.url.removeprefix("http://")
        self.port = int(self.address.split(":")[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()
        assert self.process.returncode == 0

    def send(self, path, body=None, headers=None, method=None):
        """The status, and the reply: parsed, if it is JSON."""
        connection = http.client.HTTPConnection(self.address, timeout=120)
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
        reply = connection.getresponse()
        data = reply.read()
        connection.close()
        return reply.status, json.loads(data) if reply.headers["Content-Type"] == "application/json" else data

    def metric(self, name):
        lines = self.send("/metrics")[1].decode().splitlines()
        return float(next(line for line in lines if line.startswith(name)).split()[-1])


@pytest.fixture(scope="session")
def serve(program):
    return lambda *arguments, **options: Server(program, *arguments, **options)


@pytest.fixture(scope="module")
def server(serve, engines):
    with serve(*sorted(engines.glob("*.assay"))) as running:
        yield running
