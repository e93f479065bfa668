# The toolchain file for aarch64. A board and a cross-compiler take the same libraries, and differ only in their tools.
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
set(libraries ${root}/.env-aarch64)
set(debian ${libraries}/debian/usr)

set(CMAKE_INCLUDE_PATH ${debian}/include)
set(CMAKE_LIBRARY_PATH ${debian}/lib/aarch64-linux-gnu)
set(GTest_DIR ${debian}/lib/aarch64-linux-gnu/cmake/GTest)
# Debian's libraries name no folder for their own needs, and inherit ours only from an RPATH. They may also ask for a
# newer glibc than the compiler's, which the machine that supplied them has.
set(flags "-Wl,--disable-new-dtags,-rpath,${libraries}/lib,--allow-shlib-undefined")
set(CMAKE_EXE_LINKER_FLAGS_INIT ${flags})
set(CMAKE_SHARED_LINKER_FLAGS_INIT ${flags})
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${flags})
# GCC would note, in most files, a change of calling convention that dates from its version 10.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)

if(NOT CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
  set(CMAKE_CXX_COMPILER ${root}/.env-cross/bin/aarch64-conda-linux-gnu-g++)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${root}/.env-cross/bin/qemu-execve-aarch64
                                    -L ${root}/.env-cross/aarch64-conda-linux-gnu/sysroot)
  set(ASSAY_CUDA OFF CACHE BOOL "The board builds its own modules")
endif()
