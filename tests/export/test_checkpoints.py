"""assay export. Each run of the program imports PyTorch, so most refusals are tried without it."""

import argparse
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from assay import Engine
from assay_export import weights
from assay_export.errors import Refusal
from networks_for_tests import Small, from_checkpoint
from safetensors.torch import save_file

HERE = Path(__file__).parent
CLASS = ["--model-class", "networks_for_tests:Small", "--input", "x=1x3x16x16", "--opset", 17]


def assert_runs_as(engine, model):
    loaded, x = Engine(engine), torch.rand(1, 3, 16, 16)
    np.testing.assert_allclose(
        *loaded({loaded.info.inputs[0].name: x}).values(), model.eval()(x).detach(), atol=1e-5
    )


def test_a_prefixed_state_dict_is_refused_until_the_prefix_is_stripped(assay, tmp_path):
    model = Small(7)
    torch.save(torch.nn.DataParallel(model).state_dict(), tmp_path / "a.pth")
    flags = [tmp_path / "a.pth", *CLASS, "--model-args", '{"classes": 7}', "--output-name", "scores"]
    error = assay("export", *flags, "-o", tmp_path / "a.onnx", status=2, cwd=HERE).stderr
    assert "It lacks 'first.weight'" in error
    assert "--strip-prefix module." in error

    assay("build", *flags, "--strip-prefix", "module.", "-o", tmp_path / "a.assay", cwd=HERE)
    assert_runs_as(tmp_path / "a.assay", model)
    assert Engine(tmp_path / "a.assay").info.outputs[0].name == "scores"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.assay", "a.pth"]


def test_a_pt2_keeps_its_dynamic_batch(assay, tmp_path):
    model = Small().eval()
    program = torch.export.export(
        model, (torch.rand(2, 3, 16, 16),), dynamic_shapes=({0: torch.export.Dim("n")},)
    )
    torch.export.save(program, tmp_path / "a.pt2")
    assert json.loads(assay("export", tmp_path / "a.pt2", "-o", tmp_path / "a.onnx", "--json").stdout)[
        "passed"
    ]
    assay("build", tmp_path / "a.onnx", "--batch", "1,2,3", "-o", tmp_path / "a.assay")
    assert_runs_as(tmp_path / "a.assay", model)


def test_a_signal_leaves_no_temporary_files(program, tmp_path):
    command = [program, "build", "timm:resnet18", "-o", tmp_path / "a.assay", "--python", sys.executable]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as process:
        assert b"exporting" in process.stderr.readline()
        process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


def test_the_checkpoint_is_never_replaced(assay, tmp_path):
    torch.save(Small().state_dict(), tmp_path / "a.pth")
    assert (
        "would replace"
        in assay("export", tmp_path / "a.pth", *CLASS, "-o", tmp_path / "a.pth", status=2).stderr
    )


@pytest.mark.parametrize(
    "save",
    [
        torch.save,
        save_file,
        lambda state, path: torch.save(state, path, _use_new_zipfile_serialization=False),
        lambda state, path: torch.save(state | {"mask_values": [0, 1]}, path),
        lambda state, path: torch.save(
            {
                "state_dict": state,
                "best": np.float64(1),
                "torch": torch.__version__,
                "args": argparse.Namespace(to=Path()),
            },
            path,
        ),
    ],
)
def test_checkpoints_load_as_people_save_them(tmp_path, save):
    saved, model = Small(), Small()
    save(saved.state_dict(), tmp_path / "a")
    weights.load_strictly(model, weights.read_checkpoint(tmp_path / "a"))
    assert torch.equal(model.head.weight, saved.head.weight)


def test_pickled_code_is_not_run(tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Code()}, tmp_path / "a.pt")
    with pytest.raises(Refusal, match="pickled code"):
        weights.read_checkpoint(tmp_path / "a.pt")
    assert not (tmp_path / "ran").exists()


def test_other_arguments_are_named():
    with pytest.raises(Refusal, match=r"is \[7.* in the checkpoint, but \[4"):
        weights.load_strictly(Small(4), Small(7).state_dict())


def test_a_lenient_factory_is_caught():
    state, config = Small().state_dict(), argparse.Namespace(classes=4)
    prefixed = {
        "config": config,
        "model_state_dict": {f"_orig_mod.{key}": value for key, value in state.items()},
    }
    with pytest.raises(Refusal, match=r"prefix '_orig_mod.'"):
        weights.require_loaded(from_checkpoint(prefixed)[0], prefixed)
    del state["head.bias"]
    partial = {"config": config, "model_state_dict": state}
    with pytest.raises(Refusal, match=r"not in the checkpoint: 'head.bias'"):
        weights.require_loaded(from_checkpoint(partial)[0], partial)
