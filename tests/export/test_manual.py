"""Every command and snippet of the tutorials, and the README's snippets, word for word.

tests/serving/test_readme.py has the README's commands.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub.constants
import pytest
from yolo_for_tests import yolo_checkpoint

ROOT = Path(__file__).resolve().parents[2]
SERVING = ROOT / ".env-serving"


def follow(page, folder, program, languages=("sh", "python", "toml")):
    """Runs the page's blocks in order, and returns what they print. TOML names its file in a comment."""
    path = [program.parent, Path(sys.executable).parent, os.environ["PATH"], SERVING / "bin"]
    environment = os.environ | {"PATH": ":".join(map(str, path)), "XDG_CACHE_HOME": str(folder / "cache")}
    environment |= {"HF_HUB_CACHE": huggingface_hub.constants.HF_HUB_CACHE}
    printed = ""
    for language, code in re.findall(
        r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL
    ):
        if language not in languages:
            continue
        if language == "toml":
            (folder / code.split()[1]).write_text(code)
            continue
        command = ["bash", "-e", "-c", code] if language == "sh" else [sys.executable, "-c", code]
        result = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, f"{code}\n{result.stdout}\n{result.stderr}"
        printed += result.stdout
    return printed


def copy_pictures(pictures, folder):
    folder.mkdir(parents=True)
    return [Path(shutil.copy(picture, folder)) for picture in pictures]


def test_a_detector_from_checkpoint_to_tracked_video(program, shared_data, tmp_path):
    yolo_checkpoint(shared_data / "models/yolo11n.onnx", tmp_path / "yolo11n.pt")
    pictures = sorted((shared_data / "coco/images").iterdir())[:6]
    copy_pictures(pictures, tmp_path / "photos")
    shutil.copy(pictures[4], tmp_path / "photos/street.jpg")
    copy_pictures(pictures, tmp_path / "labelled/images")
    shutil.copytree(
        shared_data / "coco/labels",
        tmp_path / "labelled/labels",
        copy_function=shutil.copyfile,
        ignore=lambda _, names: set(names) - {f"{one.stem}.txt" for one in pictures},
    )
    video = shared_data / "video/car-detection.mp4"
    subprocess.run(
        [
            SERVING / "bin/ffmpeg",
            "-v",
            "error",
            "-ss",
            "5.5",
            "-i",
            video,
            "-frames:v",
            "20",
            tmp_path / "drive.mp4",
        ],
        check=True,
    )
    printed = follow("docs/tutorials/detector.md", tmp_path, program)
    assert re.search(r"[1-9]\d* objects passed", printed)
    for name in ("results/street_overlay.jpg", "people.jpg", "report.html", "tracked.mp4"):
        assert (tmp_path / name).stat().st_size > 1000


def test_a_hub_model_to_int8(program, shared_data, tmp_path):
    try:
        huggingface_hub.hf_hub_download("microsoft/resnet-50", "config.json")
    except OSError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"the model cannot be downloaded: {error}")
    labels = (shared_data / "imagenet/labels.txt").read_text().splitlines()[:48]
    pictures = [shared_data / "imagenet/images" / line.split()[0] for line in labels]
    copy_pictures(pictures[::2], tmp_path / "photos")
    copy_pictures(pictures[1::2], tmp_path / "labelled/images")
    (tmp_path / "labelled/labels.txt").write_text("\n".join(labels[1::2]))
    shutil.copy(pictures[0], tmp_path / "photo.jpg")
    printed = follow("docs/tutorials/int8.md", tmp_path, program)
    assert re.search(r"\d\d layers in INT8", printed)
    assert printed.splitlines()[-1].startswith("goldfish")


def test_a_policy_to_a_control_loop(program, shared_data, tmp_path):
    shutil.copy(shared_data / "policies/go1_history/policy.onnx", tmp_path / "himloco.onnx")
    shutil.copy(shared_data / "policies/go1_history/scene.xml", tmp_path / "go1.xml")
    printed = follow("docs/tutorials/policy.md", tmp_path, program)
    assert float(re.findall(r"walked ([\d.]+) m", printed)[0]) > 1.5


def test_the_readme_s_python_and_cpp(assay, program, shared_data, tmp_path):
    assay(
        "build",
        shared_data / "models/yolo11n.onnx",
        "-o",
        tmp_path / "yolo.assay",
        "--size",
        320,
        "--no-verify",
        "--json",
    )
    shutil.copy(shared_data / "coco/images/000000000885.jpg", tmp_path / "street.jpg")
    assert "person" in follow("README.md", tmp_path, program, ["python"])
    assert (tmp_path / "sure.jpg").is_file()

    (source,) = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    libraries = program.parents[1] / "lib"
    flags = ["-std=c++20", f"-I{ROOT / 'include'}", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lassay"]
    subprocess.run(
        [ROOT / ".env/bin/g++", "-xc++", "-", "-o", "boxes", *flags],
        input=source,
        text=True,
        cwd=tmp_path,
        check=True,
    )
    assert "person" in subprocess.check_output(["./boxes"], text=True, cwd=tmp_path)


def test_ultralytics_triton_client_gives_our_boxes(assay, program, shared_data, tmp_path):
    """Triton's client is in the other environment, and comes last on the path."""
    engine, picture = tmp_path / "yolo.assay", shared_data / "coco/images/000000000885.jpg"
    assay("build", shared_data / "models/yolo11n.onnx", "-o", engine, "--size", 320, "--no-verify", "--json")
    script = (
        "import json, sys; sys.path.append(sys.argv[1]); from ultralytics import YOLO;"
        "result = YOLO(sys.argv[2], task='detect')(sys.argv[3], verbose=False)[0];"
        "print(json.dumps([[result.names[int(box.cls)], *box.xyxy[0].tolist()] for box in result.boxes]))"
    )
    environment = os.environ | {
        "YOLO_AUTOINSTALL": "false",
        "YOLO_OFFLINE": "true",
        "YOLO_CONFIG_DIR": sys.prefix,
    }
    with subprocess.Popen(
        [program, "serve", engine, "--port", "0", "--json"], stdout=subprocess.PIPE
    ) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            arguments = [SERVING / "lib/python3.12/site-packages", f"{url}/yolo", picture]
            printed = subprocess.check_output([sys.executable, "-c", script, *arguments], env=environment)
        finally:
            server.terminate()
    theirs = json.loads(printed.splitlines()[-1])
    ours = json.loads(assay("run", engine, picture, "--json").stdout)["boxes"]
    assert [label for label, *_ in theirs] == [box["label"] for box in ours] != []
    for (_, *corners), box in zip(theirs, ours, strict=True):
        assert corners == pytest.approx(box["xyxy"], abs=1)
