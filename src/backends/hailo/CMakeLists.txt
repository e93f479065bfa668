# All but the calls into HailoRT. The tests give it a stand-in for those.
add_library(assay_hailo_portable OBJECT module.cc streams.cc)
target_include_directories(assay_hailo_portable PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(assay_hailo_portable PRIVATE MODULE_VERSION="${PROJECT_VERSION}")
target_link_libraries(assay_hailo_portable PUBLIC assay)
target_precompile_headers(assay_hailo_portable REUSE_FROM assay_standard_headers)

# The environment's compiler does not look in the system's folders, which is where Hailo's packages install.
set(roots ${HailoRT_ROOT} $ENV{HailoRT_ROOT} /usr/local /usr)
find_path(HailoRT_INCLUDE_DIR hailo/hailort.hpp HINTS ${roots} PATH_SUFFIXES include NO_CMAKE_FIND_ROOT_PATH)
find_library(HailoRT_LIBRARY hailort HINTS ${roots} PATH_SUFFIXES lib lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu
             NO_CMAKE_FIND_ROOT_PATH)
if(NOT HailoRT_INCLUDE_DIR OR NOT HailoRT_LIBRARY)
  message(STATUS "No hailo back end: HailoRT was not found (set HailoRT_ROOT)")
  return()
endif()

add_library(assay_hailo MODULE hailort.cc)
# Last, so that no other header of the system's is taken for the environment's.
target_compile_options(assay_hailo PRIVATE -idirafter${HailoRT_INCLUDE_DIR})
target_link_libraries(assay_hailo PRIVATE assay_hailo_portable ${HailoRT_LIBRARY})
target_link_options(assay_hailo PRIVATE LINKER:--no-undefined LINKER:--allow-shlib-undefined)
