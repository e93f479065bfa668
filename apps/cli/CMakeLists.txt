# Reading flags and printing text, which bench/ does too.
add_library(assay_terminal STATIC command_line.cc console.cc values.cc)
target_include_directories(assay_terminal PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(assay_terminal PUBLIC assay PRIVATE CLI11::CLI11)

add_executable(assay_cli
  batch_queue.cc bench.cc build.cc describe.cc destinations.cc eval.cc eval_episodes.cc export.cc gate_request.cc inspect.cc json.cc main.cc
  progress_bar.cc run.cc run_episode.cc run_pictures.cc run_table.cc run_video.cc serve.cc signals.cc verify.cc version.cc)
target_precompile_headers(assay_cli REUSE_FROM assay_standard_headers)
set_target_properties(assay_cli PROPERTIES OUTPUT_NAME assay)
target_link_libraries(assay_cli PRIVATE assay_terminal nlohmann_json::nlohmann_json Threads::Threads)

# The program with the modules that it finds beside its library. The demo does not wait for them.
add_custom_target(assay_program)
add_dependencies(assay_program assay_cli)
foreach(module assay_cuda assay_tensorrt assay_hailo)
  if(TARGET ${module})
    add_dependencies(assay_program ${module})
  endif()
endforeach()

# CLI11 runs once, for microseconds, and takes three times as long to compile when optimised.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O0)
