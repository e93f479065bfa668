# The libraries for aarch64, on a board and for cross-compiling alike. `make` creates it in .env-aarch64/.
name: assay-aarch64
channels:
  - conda-forge
dependencies:
  - libstdcxx=16.2
  - libprotobuf=6.33
  - libhwy=1.3
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libwebp-base=1.6
  - libtiff=4.7
  - giflib=5.2
  - freetype=2.14
  - zlib=1.3
  - yaml-cpp=0.8
  # For Debian's libzip
  - bzip2=1.0
  - openssl=3
wheels:
  - onnxruntime==1.32.0
  - onnx==1.22.0  # For its C++ source, which cmake/onnx.cmake compiles.
# From the machine's own apt sources, for arm64. The names of the run-time packages differ between releases.
debian:
  - libzip-dev
  - ^libzip[0-9]
  - libexif-dev
  - ^libexif[0-9]
  - libgtest-dev
  - libgmock-dev
