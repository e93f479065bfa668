function(assay_example name source)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME example-${name})
  target_link_libraries(example_${name} PRIVATE assay)
endfunction()

assay_example(boxes yolo/boxes.cc)
assay_example(control actpred/control.cc)
