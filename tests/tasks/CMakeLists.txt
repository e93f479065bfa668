assay_tests(tasks assay_recipe)

add_executable(tasks_driver driver/main.cc)
set_target_properties(tasks_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(tasks_driver PRIVATE assay_recipe)

# A new task is a folder and one more line in the list. Only list.cc is compiled again, with that longer list.
file(READ ${PROJECT_SOURCE_DIR}/src/tasks/list.inc tasks)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/tasks/list.inc)
file(CONFIGURE OUTPUT longer/tasks/list.inc CONTENT "@tasks@ASSAY_TASK(\"toy\", ToyTask)\n" @ONLY)
assay_tests(tasks/toy assay_builder assay_eval)
target_sources(tasks_toy_test PRIVATE ${PROJECT_SOURCE_DIR}/src/tasks/list.cc)
target_include_directories(tasks_toy_test BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/longer)
