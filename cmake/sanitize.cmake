# Builds with Clang's sanitizers. The presets `address` and `thread` set this.
set(ASSAY_SANITIZE "" CACHE STRING "What to give -fsanitize, such as address,undefined")
if(ASSAY_SANITIZE)
  add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=${ASSAY_SANITIZE}
                      -fno-sanitize-recover=all)
  # The environment's own compiler looks in that folder by itself.
  add_link_options(-fsanitize=${ASSAY_SANITIZE} LINKER:-rpath,${CMAKE_PREFIX_PATH}/lib,-rpath-link,${CMAKE_PREFIX_PATH}/lib)
  link_libraries(iconv)  # Clang's environment has GNU's header for it, which hides the C library's.
  # The first checks indices. The others keep Abseil's and Protobuf's types as their libraries have them.
  add_compile_definitions(_GLIBCXX_ASSERTIONS NDEBUG NDEBUG_SANITIZER)
endif()
