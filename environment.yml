# The tools that compile and test Assay, and on x86-64 its libraries too. `make` creates it in .env/.
# A line marked [x86_64] is left out on other processors. environments/ has the headers, and the libraries for aarch64.
name: assay
channels:
  - conda-forge
dependencies:
  # Build
  - gxx=14.4
  - binutils=2.46
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - pkg-config=0.29
  - patchelf=0.19
  # Models and kernels
  - libonnx=1.22  # [x86_64]
  - libprotobuf=7.35  # [x86_64]
  - libhwy=1.4  # [x86_64]
  # Pictures and files
  - libjpeg-turbo=3.2  # [x86_64]
  - libpng=1.6  # [x86_64]
  - libwebp-base=1.6  # [x86_64]
  - libtiff=4.7  # [x86_64]
  - giflib=6.1  # [x86_64]
  - libexif=0.6.26  # [x86_64]
  - freetype=2.14  # [x86_64]
  - zlib=1.3  # [x86_64]
  - libzip=1.12  # [x86_64]
  - yaml-cpp=0.8  # [x86_64]
  # The Python module
  - python=3.12
  - nanobind=2.12
  # Tests
  - gtest=1.17  # [x86_64]
  - gmock=1.17  # [x86_64]
  - pip=26
  # Installed without their dependencies, so this list is complete and nothing in it drifts.
  - pip:
      - execnet==2.1.2
      - iniconfig==2.3.1
      - ml_dtypes==0.7.0
      - numpy==2.5.5
      - onnx==1.24.0
      - opencv-python-headless==5.1.0.95
      - pillow==13.0.0
      - pluggy==1.7.0
      - protobuf==7.37.1
      - pygments==2.21.1
      - pytest==9.2.0
      - pytest-xdist==3.9.0
# Unpacked into wheels/ for the libraries inside them, and never imported.
wheels:
  - onnxruntime==1.32.0  # [x86_64]
