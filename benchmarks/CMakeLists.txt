include_directories(${PROJECT_SOURCE_DIR})

add_executable(tapeless_bench main.cc imported_model.cc model.cc
  convolutional_networks.cc natural_forms.cc networks.cc science.cc simulations.cc)
target_link_libraries(tapeless_bench PRIVATE
  tapeless::tapeless CLI11::CLI11 nlohmann_json::nlohmann_json)
# What is timed lies in model.cc and the library. The others only build graphs.
set_source_files_properties(main.cc imported_model.cc convolutional_networks.cc natural_forms.cc
  networks.cc science.cc simulations.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(tapeless_serving serving.cc)
target_link_libraries(tapeless_serving PRIVATE
  tapeless::tapeless CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(tapeless_lora lora.cc ../examples/finetune_onnx/adapters.cc)
target_link_libraries(tapeless_lora PRIVATE
  tapeless::tapeless CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_options(tapeless_lora PRIVATE -O0)

foreach(program IN ITEMS growth hosting scaling shapes)
  add_executable(tapeless_${program} ${program}.cc)
  target_link_libraries(tapeless_${program} PRIVATE tapeless::tapeless)
endforeach()
