# All but the calls into HailoRT. The tests give it a stand-in for those.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/hailort[^/]*$")
assay_module_part(assay_hailo_portable OBJECT ${sources})
target_compile_definitions(assay_hailo_portable PRIVATE MODULE_VERSION="${PROJECT_VERSION}")

assay_find_sdk(HailoRT HEADER hailo/hailort.hpp LIBRARIES hailort)
if(HailoRT_MISSING)
  assay_skip_module(hailo STATUS "HailoRT: ${HailoRT_MISSING}")
endif()
# Its headers do not state their version, but its library's name does.
file(REAL_PATH ${HailoRT_hailort_LIBRARY} library)
if(library MATCHES "\\.so\\.([0-9]+\\.[0-9.]+)$" AND CMAKE_MATCH_1 VERSION_LESS 4.18)
  assay_skip_module(hailo WARNING "${library} is HailoRT ${CMAKE_MATCH_1}, and 4.18 or later is needed")
endif()

file(GLOB sources CONFIGURE_DEPENDS hailort*.cc)
assay_module(hailo ${sources})
target_link_libraries(assay_hailo PRIVATE assay_hailo_portable HailoRT::HailoRT)
