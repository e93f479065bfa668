# From the bottom up. A folder includes only those before it, which tests/layers checks.
foreach(folder base kernels media graph passes plan backends preprocess datasets tasks recipe engine policy c_api tracking
               results html eval verify lowering builder server)
  add_subdirectory(${folder})
endforeach()

# The one shared library. It exports namespace assay and the C interface alone, so that the libraries
# inside it cannot clash with other copies in the same process.
get_property(layers GLOBAL PROPERTY ASSAY_LAYERS)
add_library(assay SHARED)
target_include_directories(assay PUBLIC ${PROJECT_SOURCE_DIR}/include)
foreach(layer IN LISTS layers)
  target_sources(assay PRIVATE $<TARGET_OBJECTS:${layer}>)
endforeach()
target_link_libraries(assay PRIVATE ${layers})
target_link_options(assay PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                  LINKER:--as-needed)
# A sanitizer's runtime is in the program, so the library's calls to it stay undefined.
if(NOT ASSAY_SANITIZE)
  target_link_options(assay PRIVATE LINKER:--no-undefined)
endif()

# Modules, which link the shared library.
add_subdirectory(backends/cuda)
add_subdirectory(backends/tensorrt)
add_subdirectory(backends/hailo)
