"""What PyTorch's two exporters write for transformers and DETRs runs wholly on our own kernels."""

import json
import subprocess
from pathlib import Path

import assay
import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

PROGRAM = Path(__file__).parents[2] / "build/bin/assay"


class Decoder(nn.Module):
    """A DETR in small: a normed feature map, the best queries, sampling around them, and masked attention."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.GroupNorm(4, 16), nn.SiLU())
        self.offsets = nn.Linear(16, 4)

    def forward(self, picture):
        features = functional.interpolate(self.stem(picture), size=(9, 11), mode="bicubic")
        tokens = features.flatten(2).transpose(1, 2)
        best = tokens.max(-1).values.topk(5).indices
        queries = tokens.gather(1, best[..., None].expand(-1, -1, 16))
        grid = self.offsets(queries).sin().unflatten(-1, (2, 2))
        queries = queries + functional.grid_sample(features, grid, align_corners=False).sum(-1).transpose(
            1, 2
        )
        queries = queries * torch.rsqrt(queries.pow(2).mean(-1, keepdim=True) + 1e-6)
        heads = [one.unflatten(-1, (2, 8)).transpose(1, 2) for one in (queries, tokens, tokens)]
        allowed = (best // 11)[:, None, :, None] <= torch.arange(99) // 11
        attended = functional.scaled_dot_product_attention(*heads, attn_mask=allowed)
        return torch.einsum("bhqd,bhkd->bqk", attended, heads[1])


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide, self.tall = nn.Conv2d(3, 4, 3), nn.Conv2d(3, 4, 1)

    def forward(self, picture):
        return self.wide(picture).sigmoid() if picture.size(3) > picture.size(2) else self.tall(picture)


def steps_of(model, tmp_path, size=None, **options):
    """Exports, builds for `cpu`, and compares with PyTorch."""
    picture = torch.rand(1, 3, 12, 14)
    torch.onnx.export(model, (picture,), tmp_path / "model.onnx", input_names=["picture"], **options)
    assay.build(tmp_path / "model.onnx", tmp_path / "model.assay", backend="cpu", size=size)
    (answer,) = assay.Engine(tmp_path / "model.assay")({"picture": picture.numpy()}).values()
    np.testing.assert_allclose(answer, model(picture).detach().numpy(), atol=1e-4)
    command = [PROGRAM, "bench", tmp_path / "model.assay", "--layers", "--runs", "1", "--json"]
    return [layer["operation"] for layer in json.loads(subprocess.check_output(command))["layers"]]


@pytest.mark.parametrize(("dynamo", "opset"), [(False, 17), (True, 18), (True, 23)])
def test_a_small_detr_gives_pytorch_s_answer_with_attention_as_one_step(tmp_path, dynamo, opset):
    torch.manual_seed(0)
    steps = steps_of(Decoder().eval(), tmp_path, dynamo=dynamo, opset_version=opset)
    assert [steps.count(step) for step in ("Attention", "RMSNorm", "Softmax")] == [1, 1, 0]


def test_an_if_on_a_shape_becomes_its_branch(tmp_path):
    torch.manual_seed(0)
    model = torch.jit.script(Branching().eval())
    steps = steps_of(
        model, tmp_path, (12, 14), dynamo=False, dynamic_axes={"picture": {2: "height", 3: "width"}}
    )
    assert sum(step.startswith("Conv 3x3") for step in steps) == 1
