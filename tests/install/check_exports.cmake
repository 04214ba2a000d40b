# Checks that the library LIBRARY exports only what the headers under HEADERS name. NM lists symbols.
cmake_minimum_required(VERSION 3.25)

file(GLOB_RECURSE headers ${HEADERS}/*.h)
set(words)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "[A-Za-z_][A-Za-z0-9_]*" found "${text}")
  list(APPEND words ${found})
endforeach()
list(REMOVE_DUPLICATES words)

execute_process(COMMAND ${NM} --dynamic --defined-only ${LIBRARY}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^ \n]+\n" symbols "${listing}")
if(NOT symbols)
  message(FATAL_ERROR "${LIBRARY} exports nothing")
endif()
foreach(symbol IN LISTS symbols)
  # A mangled name gives the length of each part, and then its letters.
  if(symbol MATCHES "^_Z[A-Z]*N[KRO]*8tapeless([0-9]+)(.*)")
    string(SUBSTRING "${CMAKE_MATCH_2}" 0 ${CMAKE_MATCH_1} name)
    if(NOT name IN_LIST words)
      message(SEND_ERROR "no public header names ${name}, but this is exported: ${symbol}")
    endif()
  elseif(NOT symbol MATCHES "^(_ZN8tapeless[a-z][a-zA-Z]|tapeless_)") # An operator, or C.
    message(SEND_ERROR "this is exported, but is not ours: ${symbol}")
  endif()
endforeach()
