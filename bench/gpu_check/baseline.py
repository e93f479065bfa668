"""Times a workload in PyTorch, from host tensors to host tensors: python -m gpu_check.baseline --help

Prints a JSON line as each way of running is done, so that the caller keeps those if time runs out.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable

import torch
from networks import RawPixelClassifier
from policy import ActionPolicy
from torch import Tensor, nn
from unet import UNet

from gpu_check.stand_ins import Yolo11n, resnet18

# Each network, and the shapes of one sample.
NETWORKS: dict[str, tuple[Callable[[], nn.Module], list[tuple[int, ...]]]] = {
    "actpred": (ActionPolicy, [(3, 3, 224, 224), (5, 18)]),
    "classifier": (lambda: RawPixelClassifier(resnet18(4)), [(320, 320, 3)]),
    "yolo11n": (lambda: Yolo11n(480), [(3, 480, 480)]),
    "unet": (lambda: UNet(bilinear=False), [(3, 640, 960)]),
}


def fold_batch_norms(network: nn.Module) -> nn.Module:
    for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for i in range(1, len(layers)):
            if isinstance(layers[i], nn.BatchNorm2d):
                layers[i - 1] = nn.utils.fuse_conv_bn_eval(layers[i - 1], layers[i])
                layers[i] = nn.Identity()
    return network


def load(name: str, device: str) -> Callable[..., Tensor]:
    """It takes and gives FP32, as the engine does. Only a GPU computes in FP16."""
    kind = torch.float16 if device == "cuda" else torch.float32
    network = fold_batch_norms(NETWORKS[name][0]().eval()).requires_grad_(False)
    network = network.to(device, kind, memory_format=torch.channels_last)

    def convert(x: Tensor) -> Tensor:
        if x.dim() == 4 and x.shape[1] == 3:
            return x.to(kind, memory_format=torch.channels_last)
        return x.to(kind)

    return lambda *inputs: network(*map(convert, inputs)).float()


def host_to_host(forward: Callable[..., Tensor], inputs: list[Tensor], graphs: bool) -> Callable[[], None]:
    """With the copies that an engine makes: by way of pinned buffers, from and to ordinary host tensors."""
    pinned = [x.pin_memory() for x in inputs]
    staged = [x.cuda() for x in inputs]
    # A capture may not tune or compile, and its warm-up must be on a side stream.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            result = forward(*staged)
    torch.cuda.synchronize()
    output = torch.empty(result.shape, pin_memory=True)

    def enqueue() -> None:
        for target, source in zip(staged, pinned, strict=True):
            target.copy_(source, non_blocking=True)
        output.copy_(forward(*staged), non_blocking=True)

    graph = torch.cuda.CUDAGraph()
    if graphs:
        with torch.cuda.graph(graph):
            enqueue()

    def run() -> None:
        for target, source in zip(pinned, inputs, strict=True):
            target.copy_(source)
        if graphs:
            graph.replay()
        else:
            enqueue()
        torch.cuda.synchronize()
        torch.empty(output.shape).copy_(output)

    return run


def median_ms(run: Callable[[], object], seconds: float) -> float:
    for _ in range(2):
        run()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(
    way: str, forward: Callable[..., Tensor], inputs: list[Tensor], device: str, seconds: float
) -> float:
    function = torch.compile(forward, dynamic=False) if "compile" in way else forward
    if device == "cuda":
        return median_ms(host_to_host(function, inputs, "graphs" in way), seconds)
    return median_ms(lambda: function(*inputs), seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a workload in PyTorch.")
    parser.add_argument("workload", choices=NETWORKS)
    parser.add_argument("batch", type=int)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("seconds", type=float)
    parser.add_argument("ways", nargs="+", choices=["eager", "graphs", "compile", "compile+graphs"])
    arguments = parser.parse_args()

    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    forward = load(arguments.workload, arguments.device)
    inputs = [torch.rand(arguments.batch, *shape) for shape in NETWORKS[arguments.workload][1]]
    for way in arguments.ways:
        line: dict[str, object] = {"way": way}
        try:
            line["ms"] = measure(way, forward, inputs, arguments.device, arguments.seconds)
        except Exception as error:  # torch.compile fails in many ways, and the other figures still count.
            line["error"] = " ".join(f"{type(error).__name__}: {error}".split())[:400]
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
