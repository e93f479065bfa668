assay_tests(media assay_media)

add_executable(media_driver driver/main.cc)
set_target_properties(media_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(media_driver PRIVATE assay_media)
