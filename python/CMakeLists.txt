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

set(module_sources module/building.cc module/module.cc module/policies.cc module/results.cc module/running.cc
                   module/tracking.cc module/values.cc module/evaluating.cc)
nanobind_add_module(assay_module STABLE_ABI NB_SUPPRESS_WARNINGS ${module_sources})
set_target_properties(nanobind-static-abi3 PROPERTIES UNITY_BUILD OFF)

# nanobind's stable ABI starts at Python 3.12, so a wheel needs a module for each older version. tools/package.py
# fetches the headers. They are this machine's: nothing that a module uses differs between x86-64 and aarch64.
foreach(minor 10 11)
  add_library(assay_module_3${minor} MODULE EXCLUDE_FROM_ALL ${module_sources} ${NB_DIR}/src/nb_combined.cpp)
  target_include_directories(assay_module_3${minor} PRIVATE ${NB_DIR}/include ${NB_DIR}/ext/robin_map/include
                             ${PROJECT_BINARY_DIR}/python3.${minor}/include/python3.${minor})
  target_compile_options(assay_module_3${minor} PRIVATE -O1 -fno-strict-aliasing -w)
  set_target_properties(assay_module_3${minor} PROPERTIES PREFIX "" EXPORT_COMPILE_COMMANDS OFF
                        SUFFIX .cpython-3${minor}-${CMAKE_SYSTEM_PROCESSOR}-linux-gnu.so)
endforeach()
set_source_files_properties(${NB_DIR}/src/nb_combined.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

foreach(module assay_module assay_module_310 assay_module_311)
  set_target_properties(${module} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${module} PRIVATE assay)
  target_link_options(${module} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module/exports.map)
endforeach()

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

# tools/package.py installs this component, completes it, and runs `wheel pack`.
set(wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(DIRECTORY assay assay_export DESTINATION . ${wheel} FILES_MATCHING REGEX "\\.(py|pyi|typed)$")
install(DIRECTORY ${stage}/assay DESTINATION . USE_SOURCE_PERMISSIONS ${wheel} FILES_MATCHING PATTERN "*.so*" PATTERN ".*" EXCLUDE)
install(PROGRAMS launcher DESTINATION assay-${PROJECT_VERSION}.data/scripts RENAME assay ${wheel})

# The stub is committed, so that mypy needs no build. A test fails while it is out of date.
add_custom_target(assay_stub
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${stage} ${Python_EXECUTABLE} -m nanobind.stubgen --quiet
          --module assay._core --output-file ${CMAKE_CURRENT_SOURCE_DIR}/assay/_core.pyi
  DEPENDS assay_python)
