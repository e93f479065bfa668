add_executable(assay_peak peak.cc)
set_target_properties(assay_peak PROPERTIES OUTPUT_NAME assay-peak UNITY_BUILD OFF)
target_include_directories(assay_peak PRIVATE .)
target_link_libraries(assay_peak PRIVATE hwy::hwy Threads::Threads)
