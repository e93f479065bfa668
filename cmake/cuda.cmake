# Finds the CUDA toolkit, and enables its language. If that cannot be done, ASSAY_CUDA_PROBLEM says why, and
# ASSAY_CUDA_PROBLEM_LEVEL whether that is worth a warning.
option(ASSAY_CUDA "Build the modules for NVIDIA GPUs where their SDKs are found" ON)

set(ASSAY_CUDA_PROBLEM_LEVEL STATUS)
if(NOT ASSAY_CUDA)
  set(ASSAY_CUDA_PROBLEM "ASSAY_CUDA is off")
  return()
endif()

find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  set(ASSAY_CUDA_PROBLEM "the CUDA toolkit was not found; install it, or set CUDAToolkit_ROOT")
  return()
endif()

set(ASSAY_CUDA_PROBLEM_LEVEL WARNING)
if(CUDAToolkit_VERSION VERSION_LESS 12.6)
  set(ASSAY_CUDA_PROBLEM "${CUDAToolkit_NVCC_EXECUTABLE} is CUDA ${CUDAToolkit_VERSION}, and 12.6 or later is needed")
  return()
endif()

# Each nvcc refuses compilers that are newer than itself, which would make enable_language end the whole configuration.
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -x cu -E /dev/null
                RESULT_VARIABLE nvcc_status OUTPUT_QUIET ERROR_VARIABLE nvcc_errors)
if(NOT nvcc_status EQUAL 0)
  string(REGEX MATCH "(error|fatal)[^!\n]*" nvcc_error "${nvcc_errors}")
  string(CONCAT ASSAY_CUDA_PROBLEM
         "CUDA ${CUDAToolkit_VERSION} does not work with ${CMAKE_CXX_COMPILER}, version ${CMAKE_CXX_COMPILER_VERSION} "
         "(${nvcc_error}). Give an older compiler to the archive's bin/assay-build-module, as docs/install.md shows")
  return()
endif()

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
# The last is also kept as PTX, for later chips. 87 is every Jetson Orin.
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    set(CMAKE_CUDA_ARCHITECTURES 87-real 90)
  else()
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90)
  endif()
endif()
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
# CMake knows this flag of nvcc's only from 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
