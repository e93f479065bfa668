# Everything that compiling and testing Assay needs. `make` creates it in .env/.
name: assay
channels:
  - conda-forge
dependencies:
  # Build
  - gxx=14.4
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
  # Files and the command line
  - cli11=2.7
  - nlohmann_json=3.12
  - tomlplusplus=3.3
  - libzip=1.12
  - xxhash=0.8
  # Tests
  - gtest=1.17
  - gmock=1.17
  - rapidcheck=2023.4
  - python=3.12
  - pip
