#!/usr/bin/env python3
"""Pack the folder that checks a GPU elsewhere: pack_gpu_check.py BUILD_FOLDER OUT_FOLDER WORKLOAD.onnx ...

Operator cases, the trained YOLO11n and its pictures are taken from the test data, where that is present.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import dist
from layout import ROOT
from operator_cases import prepare_cases

MOST_BYTES = 50_000_000
DATA = ROOT.parent / "shared/data"
PICTURES = 4


def pack_workload(model: Path, folder: Path) -> dict[str, object]:
    """Copies the model into `folder`, and returns its entry for workloads.json."""
    flags = [] if model.stem == "actpred_npu" else ["--batch", "1,1,8"]
    skips = {}
    if model.stem == "classifier_fp16":
        skips["fp16"] = "it was exported in FP16, so the other row checks just that"
    if model.stem == "yolo11n":
        flags += ["--size", "480"]
        if (DATA / "models/yolo11n.onnx").exists():
            model = DATA / "models/yolo11n.onnx"
            flags += ["--samples", "pictures"]
            (folder / "pictures").mkdir()
            for picture in sorted((DATA / "coco/images").iterdir())[:PICTURES]:
                shutil.copyfile(picture, folder / "pictures" / picture.name)
        else:
            skips["fp16"] = "the trained weights were absent, and untrained ones are too ill-conditioned"
    for path in filter(Path.exists, [model, model.with_suffix(".json")]):
        shutil.copyfile(path, folder / "models" / path.name)
    return {"name": model.stem, "flags": flags, "skips": skips}


def pack(build: Path, models: list[Path], folder: Path, payload: Path) -> str:
    (folder / "models").mkdir(parents=True)
    for name in (
        "bench/check_gpu.py",
        "bench/networks.py",
        "examples/unet/unet.py",
        "examples/actpred/policy.py",
    ):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(
        ROOT / "bench/gpu_check", folder / "gpu_check", ignore=shutil.ignore_patterns("__pycache__")
    )
    entries = [pack_workload(model, folder) for model in models]
    (folder / "workloads.json").write_text(json.dumps(entries, indent=1) + "\n")
    # Compressed, since the program's libraries alone would exceed the size limit.
    dist.gather(build, payload / "assay")
    cases = prepare_cases(DATA / "onnx_node", payload / "cases")
    shutil.make_archive(str(folder / "payload"), "gztar", payload)
    return f"{len(entries)} workloads and {cases}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Pack the folder that checks a GPU elsewhere.")
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()
    target = arguments.folder
    if target.exists() and not (target / "workloads.json").exists():
        sys.exit(f"{target} exists, and was not packed by this script")

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "folder"
        content = pack(arguments.build, arguments.models, folder, Path(scratch) / "payload")
        size = sum(path.stat().st_size for path in folder.rglob("*"))
        if size > MOST_BYTES:
            sys.exit(f"the folder takes {size:,} bytes; the limit is {MOST_BYTES:,}")
        shutil.rmtree(target, ignore_errors=True)
        shutil.move(folder, target)
    if not (arguments.build / "lib/libassay_cuda.so").exists():
        print("warning: this build has no cuda back end, so the folder can only check the others")
    print(f"{target}: {size / 1e6:.1f} MB, with {content}; copy it anywhere and run python3 check_gpu.py")


if __name__ == "__main__":
    main()
