# One program, which is started on several ranks of this machine.
add_executable(mpi_tests ranks.cc)
target_link_libraries(mpi_tests PRIVATE tapeless::mpi Catch2::Catch2WithMain)
target_include_directories(mpi_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(mpi_tests PRIVATE -O0)

set(checkpoints ${CMAKE_CURRENT_BINARY_DIR}/checkpoints)
# Containers run the tests as root, for whom Open MPI wants to be asked twice.
set(local_ranks
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMP_NUM_THREADS=1 CHECKPOINTS=${checkpoints} OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

function(add_mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "RANKS" "COMMAND;PROPERTIES")
  if(test_RANKS)
    set(test_COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${test_RANKS}
      ${MPIEXEC_PREFLAGS} $<TARGET_FILE:mpi_tests> ${test_COMMAND} --order decl)
  endif()
  add_test(NAME "mpi: ${name}" COMMAND ${test_COMMAND})
  set_tests_properties("mpi: ${name}" PROPERTIES ENVIRONMENT "${local_ranks}" TIMEOUT 120
    ${test_PROPERTIES})
endfunction()

foreach(ranks IN ITEMS 2 3)
  add_mpi_test("${ranks} ranks follow one process" RANKS ${ranks} COMMAND [together])
endforeach()
add_mpi_test("an error on one rank ends the job with its message" RANKS 2 COMMAND [error]
  PROPERTIES PASS_REGULAR_EXPRESSION "error on rank 1: .*sparseSoftmaxCrossEntropy.*77")
add_mpi_test("a rank that exits early ends the job" RANKS 2 COMMAND [exit]
  PROPERTIES PASS_REGULAR_EXPRESSION "another rank has exited")
add_mpi_test("a killed rank ends the job" RANKS 3 COMMAND [killed]
  PROPERTIES PASS_REGULAR_EXPRESSION "[Ss]ignal:? 9" FIXTURES_SETUP killed_job)
add_mpi_test("the killed job resumes on fewer ranks" RANKS 2 COMMAND [resumed]
  PROPERTIES FIXTURES_REQUIRED killed_job)
if(TAPELESS_BUILD_PROGRAMS)
  add_mpi_test("the example reaches 0.95 on the digits" COMMAND data_parallel --ranks 2
    PROPERTIES PASS_REGULAR_EXPRESSION "test accuracy: (0[.]9[5-9]|1[.]0)")
endif()
