"""Published quantised models, in each of the forms that exist, run on the cpu back end's INT8 kernels."""

import pytest
from support import json_of

FILES = ["mobilenetv2_qdq", "yolo11n_pose_qdq", "yunet_qlinear", "yolo11n_seg_dynint8"]


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_a_published_file_passes_the_gate_and_runs_in_int8(assay, shared_data, output, name):
    assay("build", shared_data / f"models/{name}.onnx", "-o", output, "--backend", "cpu")
    layers = json_of(assay("bench", output, "--layers", "--json", "--runs", 1))["layers"]
    convolutions = [layer["operation"] for layer in layers if layer["operation"].startswith("Conv ")]
    assert sum(" int8" in operation for operation in convolutions) > len(convolutions) / 2
