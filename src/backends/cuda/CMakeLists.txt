# All the logic. It needs no CUDA, so it is built and tested everywhere.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
assay_module_part(assay_cuda_core STATIC ${sources})

if(ASSAY_CUDA_PROBLEM)
  assay_skip_module(cuda ${ASSAY_CUDA_PROBLEM_LEVEL} "${ASSAY_CUDA_PROBLEM}")
endif()

# The GPU through the CUDA runtime, and our own device kernels, which the tensorrt module uses too. The runtime is the
# shared library, so that the tests can put a stand-in under the very module that is shipped.
add_library(assay_cuda_gpu STATIC nvidia/gpu.cc nvidia/launch.cu)
set_target_properties(assay_cuda_gpu PROPERTIES UNITY_BUILD OFF)
target_link_libraries(assay_cuda_gpu PUBLIC assay_cuda_core CUDA::cudart)

assay_find_sdk(CUDNN HEADER cudnn.h LIBRARIES cudnn HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_DIR})
if(CUDNN_MISSING)
  assay_skip_module(cuda STATUS "cuDNN: ${CUDNN_MISSING}")
endif()
assay_read_version(major ${CUDNN_INCLUDE_DIR}/cudnn_version.h CUDNN_MAJOR)
if(major LESS 9)
  assay_skip_module(cuda WARNING "${CUDNN_INCLUDE_DIR} has cuDNN ${major}, and 9 or later is needed")
endif()
if(NOT TARGET CUDA::cublasLt)
  assay_skip_module(cuda STATUS "libcublasLt.so was not found in ${CUDAToolkit_LIBRARY_DIR}; install cuBLAS's development package")
endif()

file(GLOB sources CONFIGURE_DEPENDS nvidia/cu*.cc nvidia/module.cc)
assay_module(cuda ${sources})
target_link_libraries(assay_cuda PRIVATE assay_cuda_gpu CUDA::cublasLt CUDNN::CUDNN)
