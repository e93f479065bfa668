add_library(host_device STATIC host_device.cc)
target_include_directories(host_device PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(host_device PUBLIC assay_cuda_core)

add_library(assay_hosted MODULE module.cc)
set_target_properties(assay_hosted PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/hosted)
target_compile_definitions(assay_hosted PRIVATE MODULE_VERSION="${PROJECT_VERSION}")
target_link_libraries(assay_hosted PRIVATE host_device)

assay_tests(backends/cuda host_device)
set_property(TARGET backends_cuda_test PROPERTY SOURCES graphs_test.cc pictures_test.cc ../random_graph.cc)
