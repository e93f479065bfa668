# The peers. `make bench` creates it in .env-bench/.
name: assay-bench
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip=26
  # Installed without their dependencies: pnnx would bring torch, which converting from ONNX does not need.
  - pip:
      - cloudpickle==3.1.3
      - flatbuffers==26.12.11
      - joblib==1.6.0
      - markdown-it-py==4.4.0
      - mdurl==0.1.2
      - ml_dtypes==0.7.0
      - narwhals==2.31.0
      - ncnn==1.0.20261020
      - networkx==3.6.1
      - ninja==1.13.2
      - nncf==3.4.0
      - numpy==2.4.6
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - openvino==2026.5.1
      - pnnx==20261020
      - protobuf==7.37.1
      - psutil==7.2.2
      - pydot==4.0.1
      - Pygments==2.21.1
      - pyparsing==3.3.4
      - rich==15.0.0
      - safetensors==0.8.0
      - scikit-learn==1.10.0
      - scipy==1.18.1
      - tabulate==0.10.0
      - threadpoolctl==3.8.0
      - typing_extensions==4.15.0
