# ONNX's schemas, shape inference and converter. conda-forge's library serves where it is installed. For aarch64, the
# same release is compiled from the C++ source in its makers' wheel.
find_package(Protobuf CONFIG REQUIRED GLOBAL)
find_path(ONNX_SOURCE_DIR onnx/defs/schema.cc PATH_SUFFIXES wheels)
if(NOT ONNX_SOURCE_DIR)
  find_package(ONNX REQUIRED GLOBAL)
  return()
endif()

block()
  set(generated ${PROJECT_BINARY_DIR}/onnx)
  set(protos)
  set(messages)
  foreach(name onnx-ml onnx-data onnx-operators-ml)
    # The wheel's files ask for Protobuf's lite runtime, which lacks the reflection that we use.
    file(READ ${ONNX_SOURCE_DIR}/onnx/${name}.proto text)
    string(REPLACE "option optimize_for = LITE_RUNTIME;" "" text "${text}")
    file(CONFIGURE OUTPUT ${generated}/onnx/${name}.proto CONTENT "@text@" @ONLY)
    list(APPEND protos ${generated}/onnx/${name}.proto)
    list(APPEND messages ${generated}/onnx/${name}.pb.cc)
  endforeach()
  # protoc must be of the library's own release, so it is the target's.
  add_custom_command(OUTPUT ${messages} DEPENDS ${protos}
    COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:protobuf::protoc> -I${generated} --cpp_out=${generated} ${protos})

  file(GLOB metadata ${ONNX_SOURCE_DIR}/onnx-*.dist-info)
  string(REGEX MATCH "onnx-(([0-9]+)\\.([0-9]+)\\.([0-9]+))\\.dist-info$" metadata ${metadata})
  set(ONNX_VERSION ${CMAKE_MATCH_1})
  set(ONNX_VERSION_MAJOR ${CMAKE_MATCH_2})
  set(ONNX_VERSION_MINOR ${CMAKE_MATCH_3})
  set(ONNX_VERSION_PATCH ${CMAKE_MATCH_4})
  configure_file(${ONNX_SOURCE_DIR}/onnx/common/version.h.in ${generated}/onnx/common/version.h)

  add_library(onnx_proto STATIC ${messages})
  target_include_directories(onnx_proto SYSTEM PUBLIC ${generated} ${ONNX_SOURCE_DIR})
  target_compile_definitions(onnx_proto PUBLIC ONNX_ML=1 ONNX_NAMESPACE=onnx __ONNX_NO_DOC_STRINGS)
  target_link_libraries(onnx_proto PUBLIC protobuf::libprotobuf)

  file(GLOB_RECURSE sources ${ONNX_SOURCE_DIR}/onnx/*.cc)
  list(FILTER sources EXCLUDE REGEX "/wheels/onnx/(test/|cpp2py)")
  add_library(onnx STATIC ${sources})
  target_link_libraries(onnx PUBLIC onnx_proto)
  target_precompile_headers(onnx PRIVATE <onnx/defs/schema.h> <onnx/defs/function.h>)
  # Its code runs once for each node, and takes far longer to optimise than to run.
  target_compile_options(onnx PRIVATE -Og)

  foreach(target onnx onnx_proto)
    set_target_properties(${target} PROPERTIES UNITY_BUILD OFF COMPILE_WARNING_AS_ERROR OFF)
    target_compile_options(${target} PRIVATE -w -fvisibility-inlines-hidden)
    add_library(ONNX::${target} ALIAS ${target})
  endforeach()
endblock()
