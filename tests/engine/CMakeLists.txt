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
