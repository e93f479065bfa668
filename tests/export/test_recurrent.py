"""What PyTorch's two exporters write for LSTM and GRU runs wholly on our own kernels."""

import json
import subprocess

import assay
import numpy as np
import pytest
import torch
from torch import nn


class Recurrent(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers = layers

    def forward(self, sequence, *state):
        is_lstm = isinstance(self.layers, nn.LSTM)
        result, last = self.layers(sequence, (state if is_lstm else state[0]) if state else None)
        return result, *(last if is_lstm else [last])


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize(
    ("steps", "has_state", "options"),
    [
        (1, True, {"num_layers": 2}),
        (5, False, {"bias": False}),
        (3, True, {"num_layers": 2, "bidirectional": True, "batch_first": True}),
    ],
)
def test_it_gives_pytorch_s_answers(tmp_path, program, dynamo, kind, steps, has_state, options):
    torch.manual_seed(0)
    layers = kind(6, 10, **options)
    inputs = {"sequence": torch.randn((2, steps, 6) if layers.batch_first else (steps, 2, 6))}
    for name in ["h", "c"][: has_state * (1 + (kind is nn.LSTM))]:
        inputs[name] = torch.randn(layers.num_layers * (1 + layers.bidirectional), 2, 10)
    model, outputs = Recurrent(layers).eval(), ["y", "h_last", "c_last"][: 2 + (kind is nn.LSTM)]
    path, names = tmp_path / "model.onnx", {"input_names": list(inputs), "output_names": outputs}
    torch.onnx.export(model, tuple(inputs.values()), path, dynamo=dynamo, verbose=False, **names)

    assay.build(path, tmp_path / "model.assay", backend="cpu")
    described = json.loads(subprocess.check_output([program, "inspect", tmp_path / "model.assay", "--json"]))
    assert [stage["backend"] for stage in described["engine"]["stages"]] == ["cpu"]
    found = assay.Engine(tmp_path / "model.assay")(inputs)
    for name, expected in zip(outputs, model(*inputs.values()), strict=True):
        np.testing.assert_allclose(found[name], expected.detach(), atol=1e-5)
