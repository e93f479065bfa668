# The peers. `make bench` creates it in .env-bench/.
name: assay-bench
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip=26
  # Installed without their dependencies: pnnx would bring torch, which converting from ONNX does not need.
  - pip:
      - ml_dtypes==0.7.0
      - ncnn==1.0.20261020
      - numpy==2.5.5
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - openvino==2026.5.1
      - pnnx==20261020
      - protobuf==7.37.1
      - typing_extensions==4.15.0
