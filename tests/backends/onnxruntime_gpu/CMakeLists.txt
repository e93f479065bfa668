# A stand-in for onnxruntime-gpu, laid out as pip installs it, and one for the driver.
set(root ${PROJECT_BINARY_DIR}/tests/onnxruntime_gpu)

function(stand_in_library target source file folder)
  add_library(${target} SHARED ${source})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} PREFIX "" SUFFIX "" SKIP_BUILD_RPATH ON
                                             LIBRARY_OUTPUT_DIRECTORY ${root}/${folder})
  target_compile_options(${target} PRIVATE -O0)
  add_dependencies(stand_in_onnxruntime_gpu ${target})
endfunction()

add_custom_target(stand_in_onnxruntime_gpu)
set(empty ${PROJECT_BINARY_DIR}/empty.cc)
set(capi packages/onnxruntime/capi)
stand_in_library(stand_in_ort_driver stand_in_driver.cc libcuda.so.1 driver)
stand_in_library(stand_in_ort_cudnn ${empty} libcudnn.so.9 packages/nvidia/cudnn/lib)
stand_in_library(stand_in_ort_cublas ${empty} libcublas.so.99 packages/nvidia/cu99/lib)
stand_in_library(stand_in_ort_nvinfer ${empty} libnvinfer.so.99 packages/tensorrt_libs)
stand_in_library(stand_in_ort_cuda ${empty} libonnxruntime_providers_cuda.so ${capi})
stand_in_library(stand_in_ort_tensorrt ${empty} libonnxruntime_providers_tensorrt.so ${capi})
target_link_libraries(stand_in_ort_cuda PRIVATE -Wl,--no-as-needed stand_in_ort_cublas stand_in_ort_driver)
target_link_libraries(stand_in_ort_tensorrt PRIVATE -Wl,--no-as-needed stand_in_ort_nvinfer)

stand_in_library(stand_in_ort stand_in_runtime.cc libonnxruntime.so.1 ${capi})
target_include_directories(stand_in_ort SYSTEM PRIVATE $<TARGET_PROPERTY:onnxruntime::onnxruntime,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(stand_in_ort PRIVATE CPU_RUNTIME="$<TARGET_FILE:onnxruntime::onnxruntime>")
target_link_libraries(stand_in_ort PRIVATE ${CMAKE_DL_LIBS})
# Python may have loaded an older libstdc++ than the compiler's.
target_link_options(stand_in_ort PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
