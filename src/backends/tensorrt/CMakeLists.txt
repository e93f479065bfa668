# What needs no TensorRT, and so is built and tested everywhere.
assay_module_part(assay_tensorrt_core STATIC portable.cc session.cc)
target_link_libraries(assay_tensorrt_core PUBLIC assay_cuda_core)

assay_find_sdk(TensorRT HEADER NvInfer.h LIBRARIES nvinfer nvinfer_plugin nvonnxparser)
if(TensorRT_MISSING)
  assay_skip_module(tensorrt STATUS "TensorRT: ${TensorRT_MISSING}")
endif()
assay_read_version(major ${TensorRT_INCLUDE_DIR}/NvInferVersion.h "NV_TENSORRT_MAJOR|TRT_MAJOR_ENTERPRISE")
if(major LESS 10)
  assay_skip_module(tensorrt WARNING "${TensorRT_INCLUDE_DIR} has TensorRT ${major}, and 10 or later is needed")
endif()
if(ASSAY_CUDA_PROBLEM)
  assay_skip_module(tensorrt ${ASSAY_CUDA_PROBLEM_LEVEL} "${ASSAY_CUDA_PROBLEM}")
endif()

assay_module(tensorrt build.cc device.cc module.cc plan.cc)
set_target_properties(assay_tensorrt PROPERTIES UNITY_BUILD OFF)
target_link_libraries(assay_tensorrt PRIVATE assay_tensorrt_core assay_cuda_gpu TensorRT::TensorRT)
