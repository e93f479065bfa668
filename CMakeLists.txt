cmake_minimum_required(VERSION 3.28)
project(assay VERSION 0.2.0 LANGUAGES CXX)

option(ASSAY_BUILD_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Most of a file's compile time goes on templates that its neighbours need too, so several are compiled as one.
# Private names must therefore differ within a folder. A file with flags of its own stays apart.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several files as one")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 18)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)  # So that ccache serves every checkout.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
# The same for programs and libraries, so that they can share precompiled headers.
add_compile_options(-fPIC -pthread)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/dependencies.cmake)
include(cmake/sanitize.cmake)
include(cmake/onnx.cmake)
include(cmake/layers.cmake)
include(cmake/modules.cmake)
include(cmake/cuda.cmake)

add_subdirectory(src)
add_subdirectory(apps/cli)
if(NOT ASSAY_SANITIZE)
  add_subdirectory(bench)
  add_subdirectory(examples)
  # Its own build folder is not build/python/, which holds the finished packages.
  add_subdirectory(python python-module)
  include(cmake/install.cmake)
endif()

if(ASSAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
