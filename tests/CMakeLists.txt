find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

assay_tests(base assay_base)
