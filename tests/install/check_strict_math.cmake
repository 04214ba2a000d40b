# Configures loose_parent/ in the scratch folder WORK, with the compiler COMPILER, and runs its probes.
file(REMOVE_RECURSE ${WORK})
execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/loose_parent -B ${WORK} -G ${GENERATOR}
          -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_BUILD_TYPE=RelWithDebInfo)
execute_process(COMMAND ${CMAKE_COMMAND} --build ${WORK} --target probe COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${WORK}/tapeless/probe COMMAND_ERROR_IS_FATAL ANY)

execute_process(COMMAND ${CMAKE_COMMAND} --build ${WORK} --target loosened_later
  OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(NOT output MATCHES "tapeless needs IEEE arithmetic")
  message(FATAL_ERROR "an option that comes too late to be undone did not stop the build: ${output}")
endif()
