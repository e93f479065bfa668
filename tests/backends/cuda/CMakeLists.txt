add_library(host_device STATIC host_device.cc)
target_include_directories(host_device PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(host_device PUBLIC assay_cuda_core)

add_library(assay_hosted MODULE module.cc)
set_target_properties(assay_hosted PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/hosted)
target_compile_definitions(assay_hosted PRIVATE MODULE_VERSION="${PROJECT_VERSION}")
target_link_libraries(assay_hosted PRIVATE host_device)

assay_tests(backends/cuda assay_tensorrt_core host_device)
set_property(TARGET backends_cuda_test PROPERTY SOURCES choice_test.cc graphs_test.cc pictures_test.cc tensorrt_test.cc
                                                       ../random_attention.cc ../random_graph.cc ../random_operator.cc)

# The stand-in for NVIDIA's driver. cuDNN plans for a GPU that is only described to it from version 9.11 on.
if(TARGET assay_cuda)
  find_package(CUDAToolkit QUIET)
  assay_read_version(cudnn_minor ${CUDNN_INCLUDE_DIR}/cudnn_version.h CUDNN_MINOR)
  if(CUDAToolkit_VERSION_MAJOR GREATER_EQUAL 13 AND cudnn_minor GREATER_EQUAL 11)
    file(GLOB sources CONFIGURE_DEPENDS driver/*.cc)
    add_library(cuda_driver SHARED ${sources})
    set_target_properties(cuda_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                                 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/cuda_driver)
    target_link_libraries(cuda_driver PRIVATE host_device nlohmann_json::nlohmann_json CUDNN::CUDNN CUDA::cublasLt
                                              CUDA::cudart)
    target_link_options(cuda_driver PRIVATE LINKER:--exclude-libs,ALL)
  endif()
endif()
