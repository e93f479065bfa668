# Each folder of src/ is one static library. Its tests link that library alone, so a call into a
# layer that it may not use fails to link.

# Parsing the standard library is half of a typical file's compile time, so it is done once.
# clang-tidy runs without this, and so still finds a missing include.
function(assay_precompile name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
  set(headers algorithm array cmath filesystem format functional map memory mutex optional set span string
              thread variant vector ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "<\\1>")
  target_precompile_headers(${name} PRIVATE ${headers})
endfunction()
assay_precompile(assay_standard_headers)

# assay_layer(NAME [WITH_SUBFOLDERS] [LAYERS lower...] [LIBRARIES third-party...])
function(assay_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG WITH_SUBFOLDERS "" "LAYERS;LIBRARIES")
  if(ARG_WITH_SUBFOLDERS)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  else()
    file(GLOB sources CONFIGURE_DEPENDS *.cc)
  endif()
  add_library(assay_${name} STATIC ${sources})
  list(TRANSFORM ARG_LAYERS PREPEND assay_)
  target_include_directories(assay_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(assay_${name} PUBLIC ${ARG_LAYERS} PRIVATE ${ARG_LIBRARIES})
  target_precompile_headers(assay_${name} REUSE_FROM assay_standard_headers)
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
  target_precompile_headers(${name} REUSE_FROM assay_test_headers)
  target_link_libraries(${name} PRIVATE ${ARGN} nlohmann_json::nlohmann_json GTest::gmock_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
