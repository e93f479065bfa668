find_package(onnxruntime REQUIRED GLOBAL)
# Its CMake package names a folder that the headers are not in.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime/core/session/onnxruntime_cxx_api.h REQUIRED)
target_include_directories(onnxruntime::onnxruntime INTERFACE ${ONNXRUNTIME_INCLUDE_DIR})

assay_layer(onnxruntime LAYERS graph LIBRARIES onnxruntime::onnxruntime)
