# A project of a user's, which knows Assay only by find_package.
cmake_minimum_required(VERSION 3.20)
project(outside CXX)

find_package(assay 0.1 REQUIRED)
add_executable(boxes ../../../examples/yolo/boxes.cc)
target_link_libraries(boxes PRIVATE assay::assay)
