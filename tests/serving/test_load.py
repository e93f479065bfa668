"""The server among many clients, slow ones, and a stop."""

import io
import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
import tiny_models
from PIL import Image
from support import DEMO

PREDICT = "/v2/models/shapes/predict"
PICTURE = (DEMO / "pictures/shapes1.jpg").read_bytes()


@pytest.fixture(scope="module")
def heavy():
    """A picture that keeps a worker busy for a while."""
    file = io.BytesIO()
    Image.new("RGB", (5000, 5000)).save(file, "PNG")
    return file.getvalue()


def start(server, length, body=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(
        f"POST {PREDICT} HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n".encode() + body
    )
    return connection


def status_on(connection):
    with connection, connection.makefile("rb") as reply:
        return int(reply.readline().split()[1])


def wait_until(condition):
    while not condition():
        time.sleep(0.005)


@pytest.mark.slow
def test_requests_are_batched_and_each_gets_its_own_reply(serve, engines, heavy):
    def ask(number):
        entry = {"name": "image", "datatype": "FP32", "shape": [1, 3, 16, 16], "data": [number] * 768}
        if number % 5 == 0:
            entry["shape"] = [1, 16, 16, 3]
        return server.send("/v2/models/classifier/infer", {"id": str(number), "inputs": [entry]})

    with serve(engines / "classifier.assay", "--threads", 1) as server, ThreadPoolExecutor(40) as pool:
        for _ in range(4):
            pool.submit(server.send, "/v2/models/classifier/predict?overlay=1", heavy)
        wait_until(lambda: server.metric("assay_queue_length") + server.metric("assay_samples_total") > 0)
        for number, (status, reply) in enumerate(pool.map(ask, range(200))):
            assert status == (200 if number % 5 else 400)
            if status == 200:
                assert reply["id"] == str(number)
                np.testing.assert_allclose(reply["outputs"][0]["data"], 4 * number, rtol=1e-5)
        pool.shutdown()
        assert server.metric("assay_batches_total") < server.metric("assay_samples_total") == 164
        assert server.metric('assay_requests_total{model="classifier",code="400"}') == 40
        assert server.metric("assay_request_seconds_count") == 164


@pytest.mark.slow
def test_overload_gets_503_and_then_recovers(serve, engines, heavy):
    with serve(engines / "shapes.assay", "--queue", 2, "--threads", 1) as server:
        connections = [start(server, len(heavy), heavy) for _ in range(24)]
        assert set(map(status_on, connections)) == {200, 503}
        assert server.send(PREDICT, PICTURE)[0] == 200


@pytest.mark.slow
def test_requests_that_are_cut_oversized_or_late(serve, engines):
    with serve(engines / "shapes.assay", "--max-request", "1M", "--timeout", 2) as server:
        cut = start(server, len(PICTURE), PICTURE[:100])
        cut.shutdown(socket.SHUT_WR)
        assert status_on(cut) == 400
        assert status_on(start(server, 2**40)) == 413
        assert server.send(PREDICT, bytes(8 << 20))[0] == 413
        assert server.send(PREDICT, iter([bytes(1 << 19)] * 3))[0] == 413
        dripping = start(server, 1000)
        for _ in range(5):
            dripping.sendall(b"x")
            time.sleep(0.5)
        assert status_on(dripping) == 408
        assert server.send(PREDICT, iter([PICTURE[:100], PICTURE[100:]]))[0] == 200


@pytest.mark.slow
def test_slow_clients_do_not_starve_the_others(serve, engines):
    with serve(engines / "shapes.assay", "--timeout", 3600) as server, ExitStack() as slow:
        for number in range(700):
            connection = slow.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            connection.sendall(
                [b"", b"POST /v2/mod", f"POST {PREDICT} HTTP/1.1\r\nContent-Length: 9\r\n\r\nx".encode()][
                    number % 3
                ]
            )
        assert [server.send(PREDICT, PICTURE)[0] for _ in range(5)] == [200] * 5


def test_sigterm_answers_what_is_in_hand(serve, engines, heavy):
    with serve(engines / "shapes.assay", "--threads", 1) as server:
        idle = socket.create_connection(("127.0.0.1", server.port))
        connections = [start(server, len(heavy), heavy) for _ in range(8)]
        wait_until(lambda: server.metric("assay_queue_length") > 0)
        server.process.send_signal(signal.SIGTERM)
        assert list(map(status_on, connections)) == [200] * 8
        assert server.process.wait(60) == 0
        assert idle.recv(1) == b""
        idle.close()


@pytest.mark.slow
def test_replies_that_nobody_reads_count_against_the_memory(assay, serve, tmp_path):
    """Each request of one number gets 64 MiB back, which is held twice, and the budget is 1 GiB."""
    expand = tiny_models.node("Expand", ["x", "shape"], ["y"])
    shape = [1, 1 << 24]
    model = tiny_models.save(
        tmp_path / "a.onnx", [expand], {"x": [1, 1]}, {"y": shape}, {"shape": np.array(shape)}
    )
    assay("build", model, "-o", tmp_path / "a.assay", "--no-verify", "--backend", "cpu")
    inputs = [{"name": "x", "datatype": "FP32", "shape": [1, 1], "data": [1]}]
    body = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}})

    def ask(clients):
        client = clients.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
        head = f"POST /v2/models/a/infer HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}\r\n\r\n"
        client.sendall((head + body).encode())
        return int(client.recv(12, socket.MSG_WAITALL)[9:])

    with serve(tmp_path / "a.assay", "--timeout", 300) as server, ExitStack() as clients:
        assert [ask(clients) for _ in range(10)] == [200] * 7 + [503] * 3
        clients.close()
        wait_until(lambda: ask(clients) == 200)
