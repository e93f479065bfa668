# Headers and other files that serve any processor. `make` creates it in .env-headers/, always from the packages
# for linux-64. No program or library in it is used.
name: assay-headers
channels:
  - conda-forge
dependencies:
  # ONNX Runtime's wheel has the library but no headers. Its C API is versioned, so older headers serve it.
  - onnxruntime-cpp=1.24.2=*cpu*
  - cli11=2.7
  - cpp-httplib=0.43
  - nlohmann_json=3.12
  - tomlplusplus=3.3
  - xxhash=0.8
  - font-ttf-dejavu-sans-mono=2.37
