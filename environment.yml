# Everything that compiling and testing Assay needs. `make` creates it in .env/.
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
  - onnxruntime-cpp=1.24.2=*cpu*
  - libonnx=1.22
  - libprotobuf=7.35
  - libhwy=1.4
  # Pictures
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libwebp-base=1.6
  - libtiff=4.7
  - giflib=6.1
  - libexif=0.6.26
  - freetype=2.14
  - font-ttf-dejavu-sans-mono=2.37
  - zlib=1.3
  # Files, the command line and the server
  - cli11=2.7
  - cpp-httplib=0.43
  - nlohmann_json=3.12
  - tomlplusplus=3.3
  - libzip=1.12
  - xxhash=0.8
  # The Python module
  - python=3.12
  - nanobind=2.12
  # Tests
  - gtest=1.17
  - gmock=1.17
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
