assay_layer(server LAYERS engine LIBRARIES httplib::httplib nlohmann_json::nlohmann_json Threads::Threads)
# It only moves bytes, and takes twice as long to compile at -O2.
set_source_files_properties(http.cc PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

file(READ page.html page)
file(CONFIGURE OUTPUT page.h CONTENT "#pragma once\nconstexpr const char* kPage = R\"html(@page@)html\";\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
target_include_directories(assay_server SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
