# JetPack 6's release of Python, for aarch64, in which to try the wheel. `make arm` creates it in .env-aarch64-python/.
name: assay-aarch64-python
channels:
  - conda-forge
dependencies:
  - python=3.10
