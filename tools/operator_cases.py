"""Turns ONNX's single-operator cases into models and samples that `assay build --samples` judges."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

# In a real model, the later inputs of any other operator are weights or shapes.
ALL_DATA = {"Add", "Sub", "Mul", "Div", "Concat", "MatMul", "Gemm", "PRelu"}


def prepare_case(source: Path, target: Path) -> bool:
    """Writes the case's model and samples. Returns False if an .npz file cannot hold its values."""
    model = onnx.load(source / "model.onnx")
    graph = model.graph
    operator = graph.node[-1].op_type
    if not all(value.type.HasField("tensor_type") for value in (*graph.input, *graph.output)):
        return False
    if operator == "LayerNormalization":  # The cases also ask for the statistics, which only training reads.
        del graph.output[1:]
        del graph.node[-1].output[1:]

    arrays = {}
    for role, values in (("input", graph.input), ("output", graph.output)):
        for index, value in enumerate(values):
            tensor = onnx.load_tensor(source / f"test_data_set_0/{role}_{index}.pb")
            tensor.name = value.name
            if role == "input" and index > 0 and operator not in ALL_DATA:
                graph.initializer.append(tensor)
            else:
                arrays[value.name] = numpy_helper.to_array(tensor)
    if operator not in ALL_DATA:
        del graph.input[1:]
        model.ir_version = max(model.ir_version, 4)  # Before IR 4, every weight had to be an input too.
    if any(array.dtype.isbuiltin != 1 or array.dtype.kind not in "biuf" for array in arrays.values()):
        return False
    target.mkdir(parents=True)
    onnx.save(model, target / "model.onnx")
    np.savez(target / "samples.npz", allow_pickle=False, **arrays)
    return True


def prepare_cases(source: Path, target: Path) -> str:
    """Converts every case, and returns a summary to print."""
    if not source.is_dir():
        return f"no operator cases, since {source} is absent"
    done = [prepare_case(case.parent, target / case.parent.name) for case in source.glob("*/model.onnx")]
    return f"{sum(done)} operator cases ({done.count(False)} more have types that .npz lacks)"
