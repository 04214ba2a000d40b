# Installs the build in BUILD, then builds and runs the README's example against that alone, with
# the compilers COMPILER and C_COMPILER. WORK is a scratch folder.
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${WORK} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK})
file(COPY ${CMAKE_CURRENT_LIST_DIR}/consumer DESTINATION ${WORK})
set(root ${CMAKE_CURRENT_LIST_DIR}/../..)
unset(ENV{CMAKE_PREFIX_PATH})

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/prefix)
run(${CMAKE_COMMAND} -DPAGE=${root}/README.md -DPROGRAM=consumer/main.cc
    -P ${root}/cmake/extract_doc_code.cmake)
run(${CMAKE_COMMAND} -S consumer -B build -G ${GENERATOR} -DCMAKE_PREFIX_PATH=${WORK}/prefix
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS})
run(${CMAKE_COMMAND} --build build)
run(build/consumer)
find_program(pkg_config pkg-config)
if(pkg_config AND NOT FLAGS MATCHES "sanitize")
  run(${CMAKE_COMMAND} -E env CXX=${COMPILER} CC=${C_COMPILER}
      ${CMAKE_CURRENT_LIST_DIR}/check_pkg_config ${WORK}/prefix consumer/main.cc)
endif()
if(EXISTS ${BUILD}/cli)
  run(prefix/bin/tapeless --version)
endif()
