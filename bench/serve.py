#!/usr/bin/env python3
"""The server's throughput under many clients on loopback, in turns with `assay bench` on the same engine.

Each reply is compared with what `assay run` gives for that picture. The clients share the machine.
"""

import argparse
import http.client
import itertools
import json
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any


def lines_from(*command: object) -> list[Any]:
    printed = subprocess.check_output([*map(str, command), "--json"], stderr=subprocess.DEVNULL)
    return [json.loads(line) for line in printed.splitlines()]


class Load:
    def __init__(self, port: int, expected: list[Any], clients: int) -> None:
        self.port, self.clients = port, clients
        self.cases = itertools.cycle([(Path(line["input"]).read_bytes(), line["boxes"]) for line in expected])
        self.replies = self.wrong = 0
        self.seconds = 0.0

    def client(self, end: float) -> list[bool]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        verdicts = []
        while time.monotonic() < end:
            file, boxes = next(self.cases)
            connection.request("POST", "/v2/models/model/predict", file)
            verdicts.append(json.loads(connection.getresponse().read()).get("boxes") == boxes)
        connection.close()
        return verdicts

    def take_turn(self, seconds: float) -> None:
        start = time.monotonic()
        with ThreadPoolExecutor(self.clients) as pool:
            verdicts = list(itertools.chain(*pool.map(self.client, [start + seconds] * self.clients)))
        self.seconds += time.monotonic() - start
        self.replies += len(verdicts)
        self.wrong += verdicts.count(False)


def resident_megabytes(process: int) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) // 1024


def measure(arguments: argparse.Namespace, engine: Path) -> int:
    program = arguments.program
    lines_from(program, "build", arguments.model, "-o", engine, "--size", arguments.size, "--backend", "cpu")
    expected = lines_from(program, "run", engine, arguments.pictures)
    rates, memory = [], []
    with subprocess.Popen(
        [program, "serve", engine, "--port", "0", "--json"], stdout=subprocess.PIPE
    ) as server:
        try:
            assert server.stdout is not None
            load = Load(json.loads(server.stdout.readline())["port"], expected, arguments.clients)
            while load.seconds < arguments.seconds:
                rates.append(1000 / lines_from(program, "bench", engine)[0]["latency_ms"]["p50"])
                load.take_turn(4)
                memory.append(resident_megabytes(server.pid))
        finally:
            server.terminate()
    rate = load.replies / load.seconds
    print(
        f"{arguments.clients} clients for {load.seconds:.0f} s: {load.replies} replies, {load.wrong} wrong"
    )
    print(f"{rate:.1f} pictures a second, {rate / mean(rates):.0%} of the {mean(rates):.1f} of `assay bench`")
    print("the server's MB after each turn:", *memory)
    return 1 if load.wrong else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("program", "model", "pictures"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--size", type=int, default=480)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(measure(parser.parse_args(), Path(scratch, "model.assay")))
