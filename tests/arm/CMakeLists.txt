# A project of its own: the kernels and their tests, cross-compiled for aarch64 and run under qemu. It leaves out
# all that needs ONNX or another library, which would have to be had for that processor.
cmake_minimum_required(VERSION 3.28)
get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../.. ABSOLUTE)
set(libraries ${root}/.env-arm-libraries)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER ${root}/.env-arm/bin/aarch64-conda-linux-gnu-g++)
project(assay_arm LANGUAGES CXX)

find_path(GOOGLETEST googlemock/src/gmock-all.cc PATHS /usr/src/googletest NO_DEFAULT_PATH)
if(NOT GOOGLETEST)
  message(FATAL_ERROR "GoogleTest's source is needed. On Debian and Ubuntu: sudo apt-get install googletest")
endif()
add_library(googletest OBJECT ${GOOGLETEST}/googletest/src/gtest-all.cc ${GOOGLETEST}/googlemock/src/gmock-all.cc
                              ${GOOGLETEST}/googlemock/src/gmock_main.cc)
target_include_directories(googletest SYSTEM PUBLIC ${GOOGLETEST}/googletest/include ${GOOGLETEST}/googlemock/include
                                             PRIVATE ${GOOGLETEST}/googletest ${GOOGLETEST}/googlemock)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include(${root}/cmake/highway.cmake)
file(GLOB kernels ${root}/src/kernels/*.cc)
file(GLOB others ${root}/src/base/*.cc ${root}/src/backends/cpu/*.cc)
list(FILTER others EXCLUDE REGEX "/(backend|half|npz|zip|version)\\.cc$")
file(GLOB tests ${root}/tests/backends/cpu/*.cc)
list(APPEND kernels ${root}/src/base/half.cc)
list(APPEND tests ${root}/tests/base/tensor_test.cc ${root}/tests/base/threads_test.cc)

add_executable(arm_test ${kernels} ${others} ${tests} ${root}/src/plan/plan.cc)
set_target_properties(arm_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${others} PROPERTIES UNITY_GROUP others)
target_include_directories(arm_test PRIVATE ${root}/include ${root}/src ${root}/tests)
target_compile_definitions(arm_test PRIVATE ${ASSAY_HIGHWAY_TARGETS} XXH_INLINE_ALL NDEBUG)
# The headers of Highway and xxHash are the host environment's, as they serve any processor.
target_compile_options(arm_test PRIVATE -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers -ffunction-sections
                                        -idirafter${root}/.env/include)
target_link_libraries(arm_test PRIVATE googletest ${libraries}/lib/libhwy.so -pthread)
target_link_options(arm_test PRIVATE LINKER:--gc-sections)

enable_testing()
# The cores of a Raspberry Pi 4 and 5.
foreach(core cortex-a72 cortex-a76)
  add_test(NAME ${core} COMMAND ${root}/.env-arm/bin/qemu-execve-aarch64 -cpu ${core}
           -L ${root}/.env-arm/aarch64-conda-linux-gnu/sysroot $<TARGET_FILE:arm_test> --gtest_brief=1)
endforeach()
