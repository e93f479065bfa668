"""Each form that ONNX Runtime's quantiser writes passes the gate on our own INT8 kernels."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from support import json_of
from torch import nn
from torch.nn import functional

SHAPE = (1, 3, 32, 40)
FORMS = {
    "qdq": {},
    "qdq_by_channel": {"per_channel": True, "activation_type": QuantType.QUInt8},
    "qdq_unsigned": {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8},
    "qdq_dedicated_pairs": {"extra_options": {"DedicatedQDQPair": True}},
    "qlinear": {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8},
    "qlinear_by_channel": {"quant_format": QuantFormat.QOperator, "per_channel": True},
    "dynamic": {"weight_type": QuantType.QUInt8},
    "dynamic_by_channel": {"weight_type": QuantType.QInt8, "per_channel": True},
}


class Network(nn.Module):
    """Depthwise and grouped layers, a residual, SiLU, a pool, a resize, a Concat, and linear layers."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 32, 3, 2, 1)
        self.depthwise = nn.Conv2d(32, 32, 3, 1, 1, groups=32)
        self.pointwise = nn.Conv2d(32, 32, 1)
        self.grouped = nn.Conv2d(32, 24, 3, 1, 1, groups=2)
        self.mix = nn.Conv2d(56, 64, 1)
        self.tokens = nn.Linear(64, 48)
        self.head = nn.Linear(48, 10)

    def forward(self, picture):
        first = functional.relu(self.stem(picture))
        summed = first + self.pointwise(functional.silu(self.depthwise(first)))
        coarse = functional.leaky_relu(self.grouped(functional.max_pool2d(summed, 2)), 0.1)
        joined = torch.cat([summed, functional.interpolate(coarse, scale_factor=2)], 1)
        tokens = self.tokens(functional.avg_pool2d(self.mix(joined), 2).flatten(2).transpose(1, 2))
        return self.head(tokens.mean(1)), tokens


@pytest.fixture(scope="module")
def float_model(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("forms") / "float.onnx"
    torch.onnx.export(
        Network().eval(), torch.randn(SHAPE), path, input_names=["x"], opset_version=17, dynamo=False
    )
    return path


@pytest.mark.parametrize("form", FORMS)
def test_it_passes_the_gate_wholly_on_the_cpu(assay, float_model, tmp_path, form):
    model, engine = tmp_path / "quantized.onnx", tmp_path / "quantized.assay"
    samples = np.random.default_rng(0).standard_normal((8, *SHAPE), np.float32)
    if form.startswith("dynamic"):
        quantization.quantize_dynamic(float_model, model, **FORMS[form])
    else:
        feed = ({"x": sample} for sample in samples)
        reader = SimpleNamespace(get_next=lambda: next(feed, None))
        quantization.quantize_static(float_model, model, reader, **FORMS[form])
    np.savez(tmp_path / "in.npz", x=samples[:, 0])
    report = json_of(
        assay("build", model, "-o", engine, "--backend", "cpu", "--samples", tmp_path / "in.npz", "--json")
    )
    assert [check for check in report["checks"] if check["status"] not in {"pass", "skipped"}] == []
    layers = json_of(assay("bench", engine, "--layers", "--json", "--runs", 1))["layers"]
    assert any(" int8" in layer["operation"] for layer in layers)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.lstm, self.last = nn.Linear(16, 32), nn.LSTM(32, 32), nn.Linear(32, 4)

    def forward(self, steps):
        return self.last(self.lstm(self.first(steps).transpose(0, 1))[0].transpose(0, 1))


def test_a_dynamically_quantised_lstm_passes_in_batches_with_a_warning(assay, tmp_path):
    """Its LSTM has signed weights, on which ONNX Runtime saturates without VNNI."""
    torch.manual_seed(0)
    exported, model = tmp_path / "float.onnx", tmp_path / "quantized.onnx"
    options = {
        "input_names": ["x"],
        "dynamic_axes": {"x": {0: "batch"}},
        "opset_version": 17,
        "dynamo": False,
    }
    torch.onnx.export(Recurrent().eval(), torch.randn(1, 6, 16), exported, **options)
    quantization.quantize_dynamic(exported, model)
    report = json_of(assay("build", model, "-o", tmp_path / "a.assay", "--batch", "1,2,4", "--json"))
    checks = {check["name"]: check for check in report["checks"]}
    assert checks["parity"]["status"] == "pass"
    assert checks["batch"]["status"] == "warn"
    assert "from each whole batch" in checks["batch"]["message"]
