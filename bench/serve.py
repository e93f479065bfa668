#!/usr/bin/env python3
"""The server's throughput under many clients on loopback, in turns with `assay bench` on the same engine.

They send JPEG pictures, and binary tensors. Each reply must equal the one that its request gets alone, and a
picture's what `assay run` gives. The clients share the machine.
"""

import argparse
import itertools
import json
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np


def lines_from(*command: object) -> list[Any]:
    printed = subprocess.check_output([*map(str, command), "--json"], stderr=subprocess.DEVNULL)
    return [json.loads(line) for line in printed.splitlines()]


def post(route: str, body: bytes, headers: str = "") -> bytes:
    head = f"POST /v2/models/model/{route} HTTP/1.1\r\nHost: a\r\n{headers}"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def tensor_request(declared: Any, seed: int) -> bytes:
    data = np.random.default_rng(seed).random(shape := [1, *declared["shape"][1:]], np.float32).tobytes()
    entry = {
        "name": declared["name"],
        "datatype": "FP32",
        "shape": shape,
        "parameters": {"binary_data_size": len(data)},
    }
    head = json.dumps({"inputs": [entry], "parameters": {"binary_data_output": True}}).encode()
    return post("infer", head + data, f"Inference-Header-Content-Length: {len(head)}\r\n")


def replies(port: int, requests: Iterable[bytes]) -> Iterator[bytes]:
    """On one connection, and with little work, since that comes out of the server's cores."""
    with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as file:
        for request in requests:
            connection.sendall(request)
            head = b"".join(iter(file.readline, b"\r\n"))
            yield file.read(int(head.split(b"Content-Length:")[1].split()[0]))


class Load:
    def __init__(self, port: int, requests: list[bytes]) -> None:
        self.port, self.requests = port, requests
        self.alone = list(replies(port, requests))
        self.turns = itertools.cycle(range(len(requests)))
        self.replies = self.wrong = 0
        self.seconds = 0.0

    def client(self, end: float) -> list[bool]:
        sent = []

        def requests() -> Iterator[bytes]:
            while time.monotonic() < end:
                sent.append(next(self.turns))
                yield self.requests[sent[-1]]

        return [reply == self.alone[sent[-1]] for reply in replies(self.port, requests())]

    def take_turn(self, clients: int, seconds: float) -> None:
        start = time.monotonic()
        with ThreadPoolExecutor(clients) as pool:
            verdicts = list(itertools.chain(*pool.map(self.client, [start + seconds] * clients)))
        self.seconds += time.monotonic() - start
        self.replies += len(verdicts)
        self.wrong += verdicts.count(False)


def resident_megabytes(process: int) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) // 1024


def measure(arguments: argparse.Namespace, engine: Path) -> int:
    program = arguments.program
    lines_from(program, "build", arguments.model, "-o", engine, "--size", arguments.size, "--backend", "cpu")
    expected = lines_from(program, "run", engine, arguments.pictures)
    declared = lines_from(program, "inspect", engine)[0]["engine"]["inputs"][0]
    rates, memory = [], []
    with subprocess.Popen(
        [program, "serve", engine, "--port", "0", "--json"], stdout=subprocess.PIPE
    ) as server:
        try:
            assert server.stdout is not None
            port = json.loads(server.stdout.readline())["port"]
            loads = {
                "pictures": Load(
                    port, [post("predict", Path(line["input"]).read_bytes()) for line in expected]
                ),
                "tensors": Load(port, [tensor_request(declared, seed) for seed in range(8)]),
            }
            assert [json.loads(one)["boxes"] for one in loads["pictures"].alone] == [
                one["boxes"] for one in expected
            ]
            assert len(set(loads["tensors"].alone)) == 8
            while min(load.seconds for load in loads.values()) < arguments.seconds:
                for load in loads.values():
                    rates.append(
                        1000 / lines_from(program, "bench", engine, "--seconds", 1)[0]["latency_ms"]["p50"]
                    )
                    load.take_turn(arguments.clients, 4)
                memory.append(resident_megabytes(server.pid))
        finally:
            server.terminate()
    for name, load in loads.items():
        rate = load.replies / load.seconds
        print(f"{name}: {load.replies} replies in {load.seconds:.0f} s, {load.wrong} wrong; ", end="")
        print(f"{rate:.1f} a second, {rate / mean(rates):.0%} of the {mean(rates):.1f} of `assay bench`")
    print("the server's MB after each turn:", *memory)
    return 1 if any(load.wrong for load in loads.values()) else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("program", "model", "pictures"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--size", type=int, default=480)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(measure(parser.parse_args(), Path(scratch, "model.assay")))
