"""The README's own commands, word for word."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_its_commands_run(assay, serve, shared_data, tmp_path):
    (tmp_path / "yolo11n.onnx").symlink_to(shared_data / "models/yolo11n.onnx")
    (tmp_path / "photos").mkdir()
    photo = Path(shutil.copy(min((shared_data / "coco/images").iterdir()), tmp_path / "photos"))
    video = shared_data / "video/car-detection.mp4"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", video, "-frames:v", "3", tmp_path / "drive.mp4"], check=True
    )

    commands = re.findall(r"^assay (.+)$", (ROOT / "README.md").read_text(), re.MULTILINE)
    commands = [shlex.split(command, comments=True) for command in commands]
    assert [command[0] for command in commands] == ["build", "run", "run", "eval", "serve"]
    (tmp_path / "labelled").mkdir()
    shutil.copy(photo, tmp_path / "labelled")
    shutil.copy(shared_data / f"coco/labels/{photo.stem}.txt", tmp_path / "labelled")
    for command in commands[:-1]:
        assay(*command, cwd=tmp_path)
    assert (tmp_path / f"results/{photo.stem}_overlay.jpg").is_file()
    assert (tmp_path / "tracked.mp4").is_file()
    assert (tmp_path / "report.html").is_file()
    with serve(*commands[-1][1:], cwd=tmp_path) as server:
        assert server.send("/v2/models/yolo/predict", photo.read_bytes())[1]["boxes"]


def test_its_links_and_those_of_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.+)$", target.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
                ], page
