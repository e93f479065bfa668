import re
import subprocess
from pathlib import Path

import pytest
from support import json_of

COMMANDS = ["build", "run", "verify", "bench", "eval", "inspect", "export", "serve", "--version"]


def test_version_lists_the_back_ends(assay):
    text = assay("--version").stdout
    report = json_of(assay("--version", "--json"))
    assert re.fullmatch(r"\d+\.\d+\.\d+", report["version"])
    assert text.startswith(f"assay {report['version']}\n")
    assert {"cpu", "onnxruntime"} <= {backend["name"] for backend in report["backends"] if backend["present"]}
    assert {"cuda", "tensorrt", "hailo"} <= {backend["name"] for backend in report["backends"]}
    for backend in report["backends"]:
        assert backend["name"] in text
        assert backend["detail"] in text


def test_runs_from_anywhere_with_no_environment(assay, model, tmp_path):
    assay("build", model.name, "-o", "here.assay", cwd=tmp_path, env={})
    assert json_of(assay("bench", "here.assay", "--runs", 1, "--json", cwd=tmp_path, env={}))["runs"] == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_ends_in_an_example_with_real_flags(assay, command):
    flags, example = assay(command, "--help").stdout.split("EXAMPLE:")
    assert example.split()[:2] == ["assay", command]
    assert all(word in flags for word in example.split() if word.startswith("-"))


def test_help_names_every_command(assay):
    text = assay("--help").stdout
    assert all(f"assay {command}" in text for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_documented(assay, command):
    flags = set(re.findall(r"--[a-z][a-z0-9-]+", assay(command, "--help").stdout))
    docs = Path(__file__).resolve().parents[2] / "docs"
    reference = "".join(
        (docs / f"{page}.md").read_text()
        for page in ("commands", "export", "precision", "eval", "hailo", "serving")
    )
    assert {"--json", "--threads"} <= flags
    assert flags <= set(re.findall(r"--[a-z][a-z0-9-]+", reference))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "no command"),
        ("biuld", "'biuld' is not a command"),
        ("build m.onnx", "--output is required"),
        ("build -o e", "MODEL is required"),
        ("build m.onnx -o e --colour", "--colour"),
        ("build m.onnx -o e --batch 1,4", "--batch: '1,4'"),
        ("build m.onnx -o e --batch 0", "--batch: '0'"),
        ("build m.onnx -o e --batch 8,4,1", "order MIN,OPT,MAX"),
        ("build m.onnx -o e --size 640x", "--size: '640x'"),
        ("build m.onnx -o e --size 3x640x640", "--size: '3x640x640'"),
        ("build m.onnx -o e --size 99999999999", "--size: '99999999999'"),
        ("build m.onnx -o e --shape 1x3", "--shape: '1x3'"),
        ("build m.onnx -o e --shape a=1x3 --shape a=1x4", "'a' is given twice"),
        ("build m.onnx -o e --fp16 --precision fp32", "different precisions"),
        ("run e", "INPUT is required"),
        ("run e p --top 0", "--top: '0'"),
        ("run e p --confidence 25", "--confidence: '25' is not a number from 0 to 1"),
        ("run e p --iou nan", "--iou: 'nan'"),
        ("run e p --threads -1", "--threads: '-1'"),
        ("bench e --batch 1.5", "--batch: '1.5'"),
        ("bench e --seconds 0", "--seconds: '0'"),
        ("bench e --seconds 1 --runs 2", "not both"),
        ("inspect a b", "not expected: b"),
    ],
)
def test_bad_usage_is_named(assay, tmp_path, words, cause):
    result = assay(*words.split(), status=2, cwd=tmp_path)
    assert cause in result.stderr
    assert not any(tmp_path.iterdir())


def test_an_empty_value_is_not_taken_for_the_default(assay, model, output):
    assert "--recipe is empty" in assay("build", model, "-o", output, "--recipe", "", status=2).stderr


def test_output_that_cannot_be_written_is_an_error(program):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(
            [program, "--version"], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert result.returncode == 2
    assert "standard output" in result.stderr


def test_help_is_a_command_too(assay):
    assert assay("help", "build").stdout == assay("build", "--help").stdout


@pytest.mark.parametrize(
    ("command", "typed", "meant"),
    [("run", "--conf", "--confidence"), ("run", "--save", "--output"), ("build", "--imgsz", "--size")],
)
def test_a_flag_of_ultralytics_leads_to_ours(assay, command, typed, meant):
    assert f"did you mean '{meant}'" in assay(command, "a", "b", "-o", "c", typed, status=2).stderr
