file(GLOB sources CONFIGURE_DEPENDS *.cc)
if(NOT TARGET tapeless::mpi)
  list(FILTER sources EXCLUDE REGEX "/data_parallel.cc$")
endif()
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  file(GLOB parts CONFIGURE_DEPENDS ${name}/*.cc)
  add_executable(${name} ${source} ${parts})
  target_link_libraries(${name} PRIVATE tapeless::tapeless CLI11::CLI11)
  target_compile_definitions(${name} PRIVATE EXAMPLE_DATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data")
  # The engine does the work, and optimising the argument parser would take most of the build.
  target_compile_options(${name} PRIVATE -O0)
endforeach()

target_link_libraries(generate PRIVATE nlohmann_json::nlohmann_json)
# It parses megabytes of JSON.
set_source_files_properties(generate/tokenizer.cc PROPERTIES COMPILE_OPTIONS -O1)

if(TARGET data_parallel)
  target_link_libraries(data_parallel PRIVATE tapeless::mpi)
  target_compile_definitions(data_parallel PRIVATE MPI_LAUNCHER="${MPIEXEC_EXECUTABLE}")
endif()
