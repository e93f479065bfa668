# PyTorch, for `assay export`, the examples and the workloads. `make torch` creates it in .env-torch/.
name: assay-torch
channels:
  - conda-forge
dependencies:
  # PyPI's torch would bring gigabytes of CUDA.
  - python=3.12
  - pytorch-cpu=2.13
  - torchvision=0.28=cpu*
  - timm=1.0
  # Its wheel would load the system's libstdc++, which may be too old for this torch.
  - onnxruntime=1.24.2=*cpu*
  - numpy=2.5
  - pillow=12
  - pytest=9
  - pytest-xdist=3
  - tqdm=4
  - pip=26
  # Installed without their dependencies: ultralytics would bring an OpenCV that needs a display's
  # libraries. conda-forge's onnxscript does not work with this torch.
  - pip:
      - certifi==2026.10.19.post1
      - charset-normalizer==3.5.3
      - contourpy==1.4.0
      - cycler==0.12.1
      - fonttools==4.69.1
      - idna==3.22
      - kiwisolver==1.5.1
      - matplotlib==3.11.2
      - ml_dtypes==0.7.0
      - onnx==1.24.0
      - onnx-ir==1.2.0
      - onnxscript==0.7.2
      - opencv-python-headless==5.1.0.95
      - protobuf==7.37.1
      - psutil==7.2.2
      - pycocotools==2.0.11
      - pyparsing==3.3.4
      - python-dateutil==4.0.0
      - pyyaml==6.0.5
      - requests==2.34.2
      - scipy==1.18.1
      - ultralytics==8.4.190
      - urllib3==2.8.1
