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
  - huggingface_hub=1.32
  # Its wheel would load the system's libstdc++, which may be too old for this torch.
  - onnxruntime=1.24.2=*cpu*
  - numpy=2.5
  - pillow=12
  - pytest=9
  - pytest-xdist=3
  - tqdm=4
  - pip=26
  # Installed without their dependencies: ultralytics would bring an OpenCV that needs a display's
  # libraries. conda-forge's onnxscript does not work with this torch. lerobot gets only what its ACT and
  # Diffusion policies and its data-set writer import.
  - pip:
      - annotated-doc==0.0.7
      - annotated-types==0.8.0
      - av==15.1.0
      - certifi==2026.10.19.post1
      - charset-normalizer==3.5.3
      - cloudpickle==3.1.3
      - contourpy==1.4.0
      - cycler==0.12.1
      - datasets==5.2.0
      - diffusers==0.39.0
      - dill==0.4.1
      - draccus==0.11.6
      - einops==0.8.2
      - farama-notifications==0.0.6
      - fonttools==4.69.1
      - gymnasium==1.4.0
      - idna==3.22
      - kiwisolver==1.5.1
      - lap==0.5.13
      - lerobot==0.7.1
      - markdown-it-py==4.4.0
      - matplotlib==3.11.2
      - mdurl==0.1.2
      - mergedeep==1.3.4
      - ml_dtypes==0.7.0
      - motmetrics==1.4.0
      - mujoco==4.2.0
      - mujoco-core==4.2.0
      - multiprocess==0.70.19
      - mypy_extensions==1.2.0
      - onnx==1.24.0
      - onnx-ir==1.2.0
      - onnxscript==0.7.2
      - opencv-python-headless==5.1.0.95
      - pandas==3.1.2
      - protobuf==7.37.1
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pycocotools==2.0.11
      - pydantic==2.14.4
      - pydantic_core==2.50.5
      - pyparsing==3.3.4
      - python-dateutil==4.0.0
      - pyyaml==6.0.5
      - regex==2026.12.28
      - requests==2.34.2
      - rich==15.0.0
      - scipy==1.18.1
      - shellingham==1.5.4
      - tokenizers==0.23.3
      - transformers==5.24.1
      - typer==0.30.1
      - typing-inspect==0.9.0
      - typing-inspection==0.4.5
      - tzdata==2026.6
      - ultralytics==8.4.190
      - urllib3==2.8.1
      - xmltodict==1.1.1
      - xxhash==4.1.0
