find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

assay_tests(base assay_base hwy::hwy)
add_subdirectory(media)
add_subdirectory(tasks)
assay_tests(graph assay_graph ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
assay_tests(passes assay_passes)
assay_tests(plan assay_plan)
assay_tests(backends assay_backends)
assay_tests(backends/cpu assay_cpu hwy::hwy)
# It fills and compares every buffer of every run.
set_source_files_properties(backends/cpu/step_trial.cc PROPERTIES COMPILE_OPTIONS -O2)
add_subdirectory(engine)
