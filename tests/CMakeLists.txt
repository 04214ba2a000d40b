find_package(Catch2 3.5 CONFIG REQUIRED)
include(Catch)

# Each folder that holds *_test.cc files becomes one program, FOLDER_tests. These link the library's
# objects. The code of the docs, the examples and the command link what it exports.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)

if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  set(selection TEST_SPEC "~[heap]") # These measure the C library's heap, which a sanitizer replaces.
endif()

foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/fuzzer[.]cc$")
  add_executable(${folder}_tests ${sources})
  tapeless_compile_by_folder(${folder}_tests)
  target_link_libraries(${folder}_tests PRIVATE tapeless_internals Catch2::Catch2WithMain)
  target_compile_definitions(${folder}_tests PRIVATE TAPELESS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # The time of these programs goes into compiling them, not into running their own code.
  target_compile_options(${folder}_tests PRIVATE -O0)
  # The linker keeps the first copy of a template, and the library's is the optimised one.
  target_link_options(${folder}_tests PRIVATE
    LINKER:--whole-archive,$<TARGET_FILE:tapeless_internals>,--no-whole-archive)
  catch_discover_tests(${folder}_tests TEST_PREFIX "${folder}: " DISCOVERY_MODE PRE_TEST ${selection})
endforeach()

if(TARGET kernels_tests)
  target_link_libraries(kernels_tests PRIVATE hwy::hwy DNNL::dnnl) # To see which kernels run.
endif()
target_link_libraries(libraries_tests PRIVATE DNNL::dnnl ${CMAKE_DL_LIBS}) # To guard its buffers.
target_link_libraries(training_tests PRIVATE ZLIB::ZLIB) # To write gzip files.
target_link_libraries(random_graphs_tests PRIVATE OpenMP::OpenMP_CXX) # To set the threads.
target_link_libraries(hosting_tests PRIVATE OpenMP::OpenMP_CXX) # To call from a parallel region.
target_link_libraries(ops_tests PRIVATE nlohmann_json::nlohmann_json) # To read the cases.
target_link_libraries(serialization_tests PRIVATE protobuf::libprotobuf-lite) # To write false files.
target_include_directories(serialization_tests SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)

target_link_libraries(fuzz_tests PRIVATE absl::crc32c protobuf::libprotobuf)
# Only libFuzzer links with this, but every build compiles it.
add_library(fuzzer_entry OBJECT fuzz/fuzzer.cc)
target_link_libraries(fuzzer_entry PRIVATE tapeless_internals)
if(TAPELESS_FUZZ)
  add_executable(tapeless_fuzzer fuzz/protobuf_mutator.cc fuzz/sample_graphs.cc fuzz/targets.cc)
  target_link_libraries(tapeless_fuzzer PRIVATE fuzzer_entry tapeless_internals absl::crc32c protobuf::libprotobuf)
  target_compile_definitions(tapeless_fuzzer PRIVATE TAPELESS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_options(tapeless_fuzzer PRIVATE -fsanitize=fuzzer)
  # What decides on a file's content guides the fuzzer. The kernels would only slow it down.
  foreach(part IN ITEMS graph ops serialization training)
    target_compile_options(tapeless_${part} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()

# The libraries' kernels for older CPUs. OpenBLAS does not check that this one can run them.
file(STRINGS /proc/cpuinfo has_avx2 LIMIT_COUNT 1 REGEX " avx2 ")
if(has_avx2 AND NOT CMAKE_CROSSCOMPILING)
  set(instruction_sets AVX2 SSE41)
  set(cores Haswell Nehalem)
  foreach(instructions core IN ZIP_LISTS instruction_sets cores)
    set(title "libraries: the kernels for ${instructions} stay inside their buffers")
    add_test(NAME ${title} COMMAND libraries_tests "[quick]")
    set_tests_properties(${title} PROPERTIES
      ENVIRONMENT "ONEDNN_MAX_CPU_ISA=${instructions};OPENBLAS_CORETYPE=${core}")
  endforeach()
endif()

# OpenMP's runtime reads these as it loads.
set(tags five bound)
set(settings OMP_NUM_THREADS=5 OMP_PROC_BIND=true)
foreach(tag setting IN ZIP_LISTS tags settings)
  set(title "hosting: the threads are right under ${setting}")
  add_test(NAME ${title} COMMAND hosting_tests "[${tag}]")
  string(REPLACE "=" "=set:" change ${setting})
  set_tests_properties(${title} PROPERTIES ENVIRONMENT_MODIFICATION "OMP_NUM_THREADS=unset:;${change}")
endforeach()

add_library(test_plugin MODULE plugin/plugin.cc)
target_link_libraries(test_plugin PRIVATE tapeless::tapeless)
add_executable(plugin_host plugin/host.cc)
add_dependencies(plugin_host test_plugin)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(plugin_host PRIVATE
  PLUGIN_FILE="$<TARGET_FILE:test_plugin>" LIBRARY_FILE="$<TARGET_FILE:tapeless>")
set(title "hosting: a plugin that has used the workers can be unloaded, and its host can exit")
add_test(NAME ${title} COMMAND plugin_host)
set_tests_properties(${title} PROPERTIES ENVIRONMENT OMP_NUM_THREADS=3)

add_subdirectory(c)
add_subdirectory(docs)
add_subdirectory(install)
if(TARGET tapeless::mpi)
  add_subdirectory(mpi)
endif()

if(TAPELESS_BUILD_PROGRAMS)
  add_test(NAME "examples: the classifier reaches 0.95 on the digits" COMMAND classifier)
  set_tests_properties("examples: the classifier reaches 0.95 on the digits" PROPERTIES
    PASS_REGULAR_EXPRESSION "test accuracy: (0\\.9[5-9]|1\\.0)")
  add_test(NAME "examples: the transformer beats a bigram model"
    COMMAND char_transformer --text ${PROJECT_SOURCE_DIR}/LICENSE --epochs 3)
  set_tests_properties("examples: the transformer beats a bigram model" PROPERTIES
    PASS_REGULAR_EXPRESSION "validation loss: (1\\.|2\\.[01])[0-9]+ .bigram model: 2\\.[2-9]")
  add_test(NAME "examples: mpc swings the pendulum up" COMMAND mpc)
  add_test(NAME "examples: cartpole learns, and resumes on the same bits" COMMAND cartpole)
  foreach(example IN ITEMS fit_pendulum heat_inverse hmc pinn)
    add_test(NAME "examples: ${example} finds the known answer" COMMAND ${example})
  endforeach()
endif()
