# Each folder of src/ is one static library. Its tests link that library alone, so a call into a
# layer that it may not use fails to link.

# assay_layer(NAME [LAYERS lower...] [LIBRARIES third-party...])
function(assay_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "LAYERS;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(assay_${name} STATIC ${sources})
  list(TRANSFORM ARG_LAYERS PREPEND assay_)
  target_include_directories(assay_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(assay_${name} PUBLIC ${ARG_LAYERS} PRIVATE ${ARG_LIBRARIES})
  set_property(GLOBAL APPEND PROPERTY ASSAY_LAYERS assay_${name})
endfunction()

# assay_tests(FOLDER LIBRARY...): one GoogleTest program from tests/FOLDER/*.cc.
function(assay_tests folder)
  string(REPLACE "/" "_" name ${folder}_test)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cc)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Test bodies take several times longer to optimise than to run.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
