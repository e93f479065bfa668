file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(assay_cli ${sources})
target_include_directories(assay_cli PRIVATE ${PROJECT_SOURCE_DIR}/apps)
target_precompile_headers(assay_cli REUSE_FROM assay_standard_headers)
set_target_properties(assay_cli PROPERTIES OUTPUT_NAME assay)
target_link_libraries(assay_cli PRIVATE assay CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)

# The program with the modules that it finds beside its library. The demo does not wait for them.
add_custom_target(assay_program)
add_dependencies(assay_program assay_cli)
foreach(module assay_cuda assay_tensorrt assay_hailo)
  if(TARGET ${module})
    add_dependencies(assay_program ${module})
  endif()
endforeach()

# CLI11 runs once, for microseconds, and takes three times as long to compile when optimised.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
