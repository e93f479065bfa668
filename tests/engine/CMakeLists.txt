set(modules ${PROJECT_BINARY_DIR}/tests/modules)

assay_tests(engine assay ${CMAKE_DL_LIBS})
target_include_directories(engine_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(engine_test PRIVATE MODULE_FOLDER="${modules}")

function(mock_module name version)
  add_library(assay_${name} MODULE mock/module.cc)
  set_target_properties(assay_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${modules})
  target_include_directories(assay_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(assay_${name} PRIVATE MODULE_VERSION="${version}")
  target_compile_options(assay_${name} PRIVATE -O0)
  target_link_libraries(assay_${name} PRIVATE assay)
  add_dependencies(engine_test assay_${name})
endfunction()

mock_module(mock ${PROJECT_VERSION})
mock_module(stale 0.0.0)

# It has the real module's file name, and so a folder of its own, which only the tests of plans look in.
add_library(mock_tensorrt MODULE mock/tensorrt.cc)
set_target_properties(mock_tensorrt PROPERTIES OUTPUT_NAME assay_tensorrt
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plan_modules)
target_include_directories(mock_tensorrt PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(mock_tensorrt PRIVATE MODULE_VERSION="${PROJECT_VERSION}")
target_compile_options(mock_tensorrt PRIVATE -O0)
target_link_libraries(mock_tensorrt PRIVATE assay_tensorrt_core host_device)
add_dependencies(engine_test mock_tensorrt)
