add_executable(example_boxes boxes.cc)
set_target_properties(example_boxes PROPERTIES OUTPUT_NAME example-boxes)
target_link_libraries(example_boxes PRIVATE assay)
