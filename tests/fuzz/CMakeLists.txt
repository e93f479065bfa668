assay_tests(fuzz assay)
target_include_directories(fuzz_test PRIVATE ${PROJECT_SOURCE_DIR}/src)

# Only Clang has libFuzzer. Other builds still declare the files, so that they are linted.
add_library(fuzzer_objects OBJECT EXCLUDE_FROM_ALL fuzzer/main.cc fuzzer/mutate.cc)
target_include_directories(fuzzer_objects PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzzer_objects PUBLIC ONNX::onnx_proto protobuf::libprotobuf nlohmann_json::nlohmann_json)

if(ASSAY_SANITIZE MATCHES fuzzer)
  # The mutator's own branches are no progress.
  target_compile_options(fuzzer_objects PRIVATE -fno-sanitize=all)
  add_executable(fuzzer EXCLUDE_FROM_ALL readers.cc)
  target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzzer PRIVATE assay fuzzer_objects)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
