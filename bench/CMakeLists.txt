add_executable(assay_compare compare.cc peer.cc)
set_target_properties(assay_compare PROPERTIES OUTPUT_NAME assay-compare)
target_link_libraries(assay_compare PRIVATE assay_terminal onnxruntime::onnxruntime)

add_executable(assay_peak peak.cc)
set_target_properties(assay_peak PROPERTIES OUTPUT_NAME assay-peak UNITY_BUILD OFF)
target_include_directories(assay_peak PRIVATE .)
target_link_libraries(assay_peak PRIVATE hwy::hwy Threads::Threads)
