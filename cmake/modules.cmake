# What the vendors' back-end modules share. They are built both by this project, with its own compiler, and by
# module_kit/ on a board, with the system's. So this file, cuda.cmake and their CMakeLists.txt keep to CMake 3.22.

# The environment's compiler does not look in the system's folders, which is where apt and JetPack install.
set(ASSAY_MULTIARCH ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
if(NOT CMAKE_CROSSCOMPILING)
  set(ASSAY_SYSTEM_ROOTS /usr/local /usr)
endif()

# assay_skip_module(NAME STATUS|WARNING REASON) leaves the calling file. It is an error only if NAME was asked for.
macro(assay_skip_module name level reason)
  if("${ASSAY_MODULE}" STREQUAL "${name}")
    message(FATAL_ERROR "The ${name} module cannot be built: ${reason}")
  endif()
  message(${level} "The ${name} module is not built: ${reason}")
  return()
endmacro()

# assay_find_sdk(SDK HEADER file LIBRARIES name... [HINTS folder...]) looks under SDK_ROOT, which is a variable of
# CMake's or of the environment, then under HINTS, then in the system's folders. It sets SDK_INCLUDE_DIR and
# SDK_name_LIBRARY, and either makes the target SDK::SDK or names what it lacks in SDK_MISSING.
function(assay_find_sdk sdk)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" HEADER "LIBRARIES;HINTS")
  set(roots ${${sdk}_ROOT} $ENV{${sdk}_ROOT} ${ARG_HINTS} ${ASSAY_SYSTEM_ROOTS})
  set(missing)
  set(libraries)
  find_path(${sdk}_INCLUDE_DIR ${ARG_HEADER} HINTS ${roots} PATH_SUFFIXES include/${ASSAY_MULTIARCH} include
            NO_CMAKE_FIND_ROOT_PATH)
  if(NOT ${sdk}_INCLUDE_DIR)
    list(APPEND missing ${ARG_HEADER})
  endif()
  foreach(name IN LISTS ARG_LIBRARIES)
    # NVIDIA's wheels have cuDNN under its versioned name alone.
    find_library(${sdk}_${name}_LIBRARY NAMES ${name} lib${name}.so.9 NAMES_PER_DIR HINTS ${roots}
                 PATH_SUFFIXES lib/${ASSAY_MULTIARCH} lib lib64 NO_CMAKE_FIND_ROOT_PATH)
    if(NOT ${sdk}_${name}_LIBRARY)
      list(APPEND missing lib${name}.so)
    endif()
    list(APPEND libraries ${${sdk}_${name}_LIBRARY})
  endforeach()
  if(missing)
    list(JOIN missing ", " missing)
    set(${sdk}_MISSING "${missing} not found; install its development package, or set ${sdk}_ROOT" PARENT_SCOPE)
    return()
  endif()

  add_library(${sdk}::${sdk} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(${sdk}::${sdk} INTERFACE ${libraries})
  if(${sdk}_INCLUDE_DIR MATCHES "^/usr(/local)?/include(/${ASSAY_MULTIARCH})?/?$")
    # Last, so that no other header of the system's is taken for the compiler's own.
    target_compile_options(${sdk}::${sdk} INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-idirafter${${sdk}_INCLUDE_DIR}>)
  else()
    target_include_directories(${sdk}::${sdk} INTERFACE ${${sdk}_INCLUDE_DIR})
  endif()
endfunction()

# Sets `result` to the number that `header` defines for the first macro that matches `pattern`, or to 0.
function(assay_read_version result header pattern)
  set(lines)
  if(EXISTS ${header})
    file(STRINGS ${header} lines REGEX "^#define +(${pattern}) +[0-9]+" LIMIT_COUNT 1)
  endif()
  if("${lines}" MATCHES " ([0-9]+)")
    set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
  else()
    set(${result} 0 PARENT_SCOPE)
  endif()
endfunction()

# assay_module_part(NAME STATIC|OBJECT SOURCE...): the part of a module that needs no SDK, which the tests use too.
function(assay_module_part name)
  add_library(${name} ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC assay)
  if(TARGET assay_standard_headers)
    target_precompile_headers(${name} REUSE_FROM assay_standard_headers)
  endif()
endfunction()

# assay_module(NAME SOURCE...) makes libassay_NAME.so.
function(assay_module name)
  add_library(assay_${name} MODULE ${ARGN})
  target_include_directories(assay_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(assay_${name} PRIVATE MODULE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(assay_${name} PRIVATE assay)
  # The cuda and tensorrt modules each hold a copy of the same static parts, which must not clash.
  target_link_options(assay_${name} PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
endfunction()
