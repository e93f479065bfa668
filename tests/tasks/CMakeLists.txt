assay_tests(tasks assay_recipe)

add_executable(tasks_driver driver/main.cc)
set_target_properties(tasks_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(tasks_driver PRIVATE assay_recipe)
