# All the logic. It needs no CUDA, so it is built and tested everywhere.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(assay_cuda_core STATIC ${sources})
target_include_directories(assay_cuda_core PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(assay_cuda_core PUBLIC assay)
target_precompile_headers(assay_cuda_core REUSE_FROM assay_standard_headers)

option(ASSAY_CUDA "Build the cuda module if CUDA 13 and cuDNN 9 are found" ON)
if(ASSAY_CUDA)
  find_package(CUDAToolkit 13 QUIET)
  find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
  find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
endif()
if(NOT ASSAY_CUDA OR NOT CUDAToolkit_FOUND OR NOT CUDNN_INCLUDE_DIR OR NOT CUDNN_LIBRARY)
  message(STATUS "The cuda module is not built: it needs CUDA 13 and cuDNN 9")
  return()
endif()

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90)  # The last also as PTX, for later chips.
set(CMAKE_CUDA_STANDARD 20)
enable_language(CUDA)

add_library(assay_cuda MODULE
  nvidia/cublas_product.cc nvidia/cudnn_conv.cc nvidia/cudnn_graph.cc nvidia/launch.cu nvidia/module.cc
  nvidia/recording.cc)
set_source_files_properties(nvidia/launch.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(assay_cuda SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
# With the runtime inside it, the module can load, and say so, where the driver is too old.
target_link_libraries(assay_cuda PRIVATE assay_cuda_core CUDA::cudart_static CUDA::cublasLt ${CUDNN_LIBRARY})
target_link_options(assay_cuda PRIVATE LINKER:-z,defs)
target_compile_definitions(assay_cuda PRIVATE MODULE_VERSION="${PROJECT_VERSION}")
