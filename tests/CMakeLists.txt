find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

assay_tests(base assay_base)
add_subdirectory(media)
add_subdirectory(tasks)
