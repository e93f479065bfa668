"""The PyTorch half of exporting: it drafts an ONNX model beside PyTorch's answers, for Assay to judge.

It is pure Python and needs nothing of `assay`, so that the `assay` program can run it in any Python that
has PyTorch. It is not a public interface: use `assay.export`.
"""
