"""The PyTorch side of exporting: writes an ONNX model and PyTorch's outputs, which Assay then compares.

This package is pure Python and does not import `assay`, so the `assay` program can run it in any Python that
has PyTorch. It is not a public interface: use `assay.export`.
"""
