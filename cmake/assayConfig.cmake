# find_package(assay) gives the target assay::assay.
if(TARGET assay::assay)
  return()
endif()
get_filename_component(assay_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(assay::assay SHARED IMPORTED)
# Assay's C++ runtime may be newer than the compiler's. A process has only one, and the newer serves both.
set_target_properties(assay::assay PROPERTIES
  IMPORTED_LOCATION "${assay_PREFIX}/lib/assay/lib/libassay.so"
  IMPORTED_SONAME libassay.so
  INTERFACE_INCLUDE_DIRECTORIES "${assay_PREFIX}/include"
  INTERFACE_COMPILE_FEATURES cxx_std_20
  INTERFACE_LINK_LIBRARIES "${assay_PREFIX}/lib/assay/lib/libstdc++.so.6")
