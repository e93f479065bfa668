# The libraries that need more than a find_package. `make` puts them into the checkout; see environments/.

# This one is not searched, since it also holds libraries that must not be linked.
set(ASSAY_HEADERS ${PROJECT_SOURCE_DIR}/.env-headers)

function(assay_header_library target)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${ASSAY_HEADERS}/include)
  target_compile_definitions(${target} INTERFACE ${ARGN})
endfunction()

assay_header_library(CLI11::CLI11)
assay_header_library(httplib::httplib)
assay_header_library(nlohmann_json::nlohmann_json)
assay_header_library(tomlplusplus::tomlplusplus)
assay_header_library(xxHash::xxhash XXH_INLINE_ALL)

# assay_find_library(TARGET LIBRARY HEADER), for a library without a CMake package on some processor.
function(assay_find_library target library header)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  find_path(${library}_INCLUDE_DIR ${header} REQUIRED)
  add_library(${target} SHARED IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${${library}_LIBRARY}
                                             INTERFACE_INCLUDE_DIRECTORIES "${${library}_INCLUDE_DIR}")
endfunction()

assay_find_library(libzip::zip zip zip.h)
assay_find_library(libexif::exif exif libexif/exif-data.h)

# The library is that of its makers' wheel, and the headers are of an older release.
set(onnxruntime_INCLUDE_DIR ${ASSAY_HEADERS}/include ${ASSAY_HEADERS}/include/onnxruntime)
assay_find_library(onnxruntime::onnxruntime onnxruntime onnxruntime/core/session/onnxruntime_cxx_api.h)
