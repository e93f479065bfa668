# Builds one back-end module against an unpacked archive, with the system's compiler and SDK. The archive has this file
# in share/assay/, beside the sources and headers that it needs, and bin/assay-build-module runs it.
cmake_minimum_required(VERSION 3.22)
file(STRINGS VERSION version)
project(assay_module VERSION ${version} LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} is GCC ${CMAKE_CXX_COMPILER_VERSION}, and 11 or later is needed: "
                      "install it, and name it in CXX")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_INSTALL_RPATH $ORIGIN)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

get_filename_component(libraries ${PROJECT_SOURCE_DIR}/../../lib ABSOLUTE)
add_library(assay SHARED IMPORTED)
set_target_properties(assay PROPERTIES
  IMPORTED_LOCATION ${libraries}/libassay.so
  INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include
  INTERFACE_COMPILE_DEFINITIONS ASSAY_PORTABLE_FORMAT)

include(cmake/modules.cmake)
if(NOT ASSAY_MODULE STREQUAL hailo)
  include(cmake/cuda.cmake)
endif()
if(ASSAY_MODULE STREQUAL tensorrt)
  add_subdirectory(src/backends/cuda EXCLUDE_FROM_ALL)
endif()
add_subdirectory(src/backends/${ASSAY_MODULE})
install(TARGETS assay_${ASSAY_MODULE} DESTINATION ${libraries})
