# The real back end on a stand-in for the chip. It has the real module's file name, and so a folder of its own.
add_library(stand_in_hailo MODULE stand_in_device.cc)
set_target_properties(stand_in_hailo PROPERTIES OUTPUT_NAME assay_hailo
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/hailo_modules)
target_compile_options(stand_in_hailo PRIVATE -O0)
target_link_libraries(stand_in_hailo PRIVATE assay_hailo_portable nlohmann_json::nlohmann_json)
