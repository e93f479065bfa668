assay_layer(tasks WITH_SUBFOLDERS LAYERS preprocess datasets)
target_link_libraries(assay_tasks PUBLIC nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
# A fused multiply-add would round differently from the libraries whose results we match.
target_compile_options(assay_tasks PRIVATE -ffp-contract=off)
# tests/tasks/toy replaces this one object file with a longer list.
set_source_files_properties(list.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Their loops over pixels and scores rely on the vectoriser.
set_source_files_properties(depth/depth_map.cc detect/boxes.cc embed/scorer.cc instances/masks.cc scores.cc segment/masks.cc
                            PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
