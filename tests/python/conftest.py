import functools

import assay as module
import pytest
from tiny_tasks import model_for


@pytest.fixture(scope="session")
def engine_file(tmp_path_factory):
    """Returns the path of a tiny engine for a task."""

    @functools.cache
    def build(task):
        folder = tmp_path_factory.mktemp(task)
        model, options = model_for(task, folder / "model.onnx")
        module.build(model, folder / "model.assay", backend="cpu", **options)
        return folder / "model.assay"

    return build
