#!/usr/bin/env python3
"""Copy a model as a half-loaded checkpoint would leave it: break_model.py MODEL.onnx COPY.onnx

The copy's first layer has zeros for weights. It is valid ONNX, runs everywhere, and ignores its picture.
"""

import sys

import numpy as np
import onnx


def main(source: str, target: str) -> None:
    model = onnx.load(source)
    first_layer = next(node for node in model.graph.node if node.op_type == "Conv")
    weights = next(tensor for tensor in model.graph.initializer if tensor.name == first_layer.input[1])
    weights.CopyFrom(onnx.numpy_helper.from_array(np.zeros(weights.dims, np.float32), weights.name))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, target)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
