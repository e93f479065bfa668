# build/python/ is a folder for PYTHONPATH. Its sources are links into this one.
set(stage ${PROJECT_BINARY_DIR}/python)
file(MAKE_DIRECTORY ${stage}/assay)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/assay_export ${stage}/assay_export SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} assay/*.py assay/*.pyi assay/py.typed)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${stage}/${source} SYMBOLIC)
endforeach()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(assay_module STABLE_ABI NB_SUPPRESS_WARNINGS
                    module/building.cc module/module.cc module/running.cc module/values.cc)
set_target_properties(nanobind-static-abi3 PROPERTIES UNITY_BUILD OFF)
set_target_properties(assay_module PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(assay_module PRIVATE assay)
target_link_options(assay_module PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module/exports.map)

set(binaries assay_module assay)
foreach(module assay_cuda assay_tensorrt assay_hailo)
  if(TARGET ${module})
    list(APPEND binaries ${module})
  endif()
endforeach()
list(TRANSFORM binaries REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE files)
add_custom_command(
  OUTPUT ${stage}/assay/lib/libassay.so
  COMMAND ${Python_EXECUTABLE} -s ${PROJECT_SOURCE_DIR}/tools/isolate.py ${stage}/assay ${files}
  DEPENDS ${binaries} ${PROJECT_SOURCE_DIR}/tools/isolate.py
  COMMENT "Giving the Python module private libraries")
add_custom_target(assay_python ALL DEPENDS ${stage}/assay/lib/libassay.so)

# The stub is committed, so that mypy needs no build. A test fails while it is out of date.
add_custom_target(assay_stub
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${stage} ${Python_EXECUTABLE} -m nanobind.stubgen --quiet
          --module assay._core --output-file ${CMAKE_CURRENT_SOURCE_DIR}/assay/_core.pyi
  DEPENDS assay_python)
