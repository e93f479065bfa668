"""The examples, by the commands of their READMEs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import timm
import torch
from PIL import Image, ImageDraw, ImageOps
from yolo_for_tests import yolo_checkpoint

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def run(*command, **options):
    words = [sys.executable, EXAMPLES / command[0]] if str(command[0]).endswith(".py") else [command[0]]
    result = subprocess.run(
        [*words, *map(str, command[1:])], capture_output=True, text=True, check=False, timeout=900, **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def lines_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def statuses(result):
    return {check["name"]: check["status"] for check in lines_of(result)[0]["checks"]}


def test_yolo(assay, program, shared_data, tmp_path):
    tmp_path = tmp_path / "o'brien"  # Ultralytics takes apostrophes out of a path.
    tmp_path.mkdir()
    yolo_checkpoint(shared_data / "models/yolo11n.onnx", tmp_path / "yolo11n.pt")
    flags = [
        "--fp16",
        "--batch",
        "1,4,8",
        "--size",
        480,
        "--workspace",
        "4G",
        "--onnx",
        "yolo.onnx",
        "--json",
    ]
    found = statuses(assay("build", "yolo11n.pt", *flags, "-o", "yolo.assay", cwd=tmp_path))
    assert (found["source_parity"], found["recipe"], found["precision"]) == ("pass",) * 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["yolo.assay", "yolo.onnx", "yolo11n.pt"]
    assert onnx.load(tmp_path / "yolo.onnx").opset_import[0].version == 12

    expected = map(json.loads, (shared_data / "coco/expected_yolo11n.jsonl").read_text().splitlines())
    lines = lines_of(assay("run", tmp_path / "yolo.assay", shared_data / "coco/images", "--json"))
    classes = lambda line: [box["index"] for box in line["boxes"]]  # noqa: E731
    assert list(map(classes, lines)) == list(map(classes, expected))
    arguments = (tmp_path / "yolo.assay", lines[0]["input"])
    assert run("yolo/boxes.py", *arguments) == run(program.with_name("example-boxes"), *arguments) != ""


@pytest.fixture(scope="module")
def resnet():
    try:
        return timm.create_model("resnet18.a1_in1k", pretrained=True).eval().requires_grad_(False)
    except OSError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"the weights cannot be downloaded: {error}")


def upright(line):
    return ImageOps.exif_transpose(Image.open(line["input"])).convert("RGB")


def test_a_timm_engine_gives_timms_best_classes(assay, resnet, shared_data, tmp_path):
    found = statuses(
        assay("build", "timm:resnet18.a1_in1k", "--opset", 17, "-o", tmp_path / "a.assay", "--json")
    )
    assert (found["source_parity"], found["recipe"]) == ("pass", "pass")
    lines = lines_of(assay("run", tmp_path / "a.assay", shared_data / "imagenet/images", "--json"))
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(resnet))
    best = resnet(torch.stack([transform(upright(line)) for line in lines])).argmax(1)
    assert [line["classes"][0]["index"] for line in lines] == best.tolist()
    assert len(lines) == 125


@pytest.mark.usefixtures("resnet")
def test_classify(assay, shared_data, tmp_path):
    run("classify/export.py", tmp_path / "a.onnx")
    assay("build", tmp_path / "a.onnx", "--fp16", "-o", tmp_path / "a.assay")
    lines = lines_of(assay("run", tmp_path / "a.assay", shared_data / "imagenet/images", "--json"))
    truth = dict(line.split() for line in (shared_data / "imagenet/labels.txt").read_text().splitlines())
    assert sum(line["classes"][0]["index"] == int(truth[Path(line["input"]).name]) for line in lines) >= 80


@pytest.mark.parametrize("flags", [[], ["--bilinear", "--classes", 3]])
def test_unet(assay, tmp_path, flags):
    """The pictures' sides are odd at several levels."""
    for index in range(10):
        mask = Image.new("L", (150, 106))
        ImageDraw.Draw(mask).ellipse((8 * index, 3 * index, 60 + 8 * index, 60 + 3 * index), fill=1)
        mask.save(tmp_path / f"{index}_mask.png")
        mask.point(lambda value: 40 + 180 * value).convert("RGB").save(tmp_path / f"{index}.jpg")
    saved = tmp_path / "checkpoints"
    printed = run("unet/train.py", tmp_path, "-w", 4, "-e", 6, "-l", 1e-3, "-o", saved, *flags)
    assert float(re.findall(r"Dice ([\d.]+)", printed)[-1]) > 0.8
    if flags:
        assert "epoch 7: Dice" in run(
            "unet/train.py", tmp_path, "-e", 1, "-f", saved / "epoch6.pth", "-o", saved
        )
        return
    run("unet/export.py", saved / "epoch6.pth", saved / "a.onnx")
    assert statuses(assay("build", saved / "a.onnx", "-o", saved / "a.assay", "--json"))["recipe"] == "pass"
    theirs, ours = map(
        float, re.findall(r"\d\.\d+", run("unet/score.py", saved / "epoch6.pth", saved / "a.assay", tmp_path))
    )
    assert ours == pytest.approx(theirs, abs=0.002)
    assert ours > 0.8


@pytest.fixture(scope="module")
def trained_policy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    printed = run("actpred/train.py", folder, "--steps", 200, "--size", 32)
    assert float(re.search(r"([\d.]+) of 200", printed)[1]) < 15
    return folder


def test_actpred_hailo(assay, trained_policy, hailo_stand_ins):
    run("actpred_hailo/export.py", trained_policy, "--samples", 128)
    options = {"cwd": trained_policy, "env": hailo_stand_ins()}
    build = ("build", "npu.onnx", "--samples", "npu_samples.npz", "--json")
    assert statuses(assay(*build, "-o", "cpu.assay", **options))["source_parity"] == "pass"
    build += ("--backend", "hailo", "--hw-arch", "hailo10h")
    assay(*build, "--prepare-only", "job", **options)
    subprocess.run(["job/compile.sh"], check=True, **options)
    assay(*build, "--hef", "job", "-o", "npu.assay", **options)
    found = statuses(assay("verify", "npu.assay", "--samples", "npu_samples.npz", "--json", **options))
    assert {found[name] for name in ("streams", "corners", "swaps", "replay")} == {"pass"}
    cpu, npu = (
        np.loadtxt(run("actpred/control.py", engine, "frames", **options).splitlines())
        for engine in ("cpu.assay", "npu.assay")
    )
    # An 8-bit output ends where its calibration did, and the first step, with no history, may lie beyond.
    seen = np.load(trained_policy / "npu_samples.npz")["predicted_action"] * 40 + 100
    np.testing.assert_allclose(npu, cpu.clip(seen.min(), seen.max()), atol=4)
    assert np.abs(npu - cpu).mean() < 1


def test_the_dynamo_exporter_s_default_output_reaches_the_hailo_parser(assay, hailo_stand_ins, tmp_path):
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.last = torch.nn.Conv2d(3, 8, 3), torch.nn.Linear(4, 5)

        def forward(self, image):
            left, right = torch.nn.functional.gelu(self.first(image)).chunk(2, 1)
            larger = torch.nn.functional.interpolate(left * right.sigmoid(), scale_factor=2)
            return self.last(larger.reshape(1, 4, -1).mean(2))

    torch.manual_seed(0)
    torch.onnx.export(Network().eval(), torch.rand(1, 3, 8, 8), tmp_path / "a.onnx", dynamo=True)
    assert onnx.load(tmp_path / "a.onnx").ir_version > 8
    np.savez(tmp_path / "in.npz", image=torch.rand(48, 3, 8, 8) * torch.rand(48, 3, 1, 1))
    options = {"cwd": tmp_path, "env": hailo_stand_ins()}
    assay(
        "build",
        "a.onnx",
        "--backend",
        "hailo",
        "--hw-arch",
        "hailo10h",
        "--samples",
        "in.npz",
        "-o",
        "a.assay",
        **options,
    )
    assert (
        statuses(assay("verify", "a.assay", "--samples", "in.npz", "--json", **options))["parity"] == "pass"
    )


def test_actpred(assay, program, trained_policy):
    flags = [
        "--factory",
        f"{EXAMPLES}/actpred/policy.py:from_checkpoint",
        "--output-name",
        "predicted_action",
    ]
    assay(
        "export",
        "policy.pth",
        *flags,
        "--recipe",
        EXAMPLES / "actpred/recipe.toml",
        "-o",
        "a.onnx",
        cwd=trained_policy,
    )
    found = statuses(
        assay("build", "a.onnx", "--samples", "samples.npz", "-o", "a.assay", "--json", cwd=trained_policy)
    )
    assert (found["source_parity"], found["sensitivity"]) == ("pass", "pass")

    steps = lines_of(
        assay("run", "a.assay", "frames", "--actions", "actions.csv", "--json", cwd=trained_policy)
    )
    pytorch = (np.load(trained_policy / "samples.npz")["predicted_action"] * 40 + 100).clip(0, 200)
    np.testing.assert_allclose([step["action"] for step in steps], pytorch, atol=0.01)
    arguments = (trained_policy / "a.assay", trained_policy / "frames")
    loops = [
        np.loadtxt(run(loop, *arguments).splitlines())
        for loop in ("actpred/control.py", program.with_name("example-control"))
    ]
    np.testing.assert_allclose(*loops, atol=0.001)
    assert loops[0].shape == (32, 18)
