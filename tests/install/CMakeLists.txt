if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_test(NAME "install: the library exports only what its public headers name"
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:tapeless>
            -DHEADERS=${PROJECT_SOURCE_DIR}/include -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)
endif()

set(title "install: the header asks for C++20")
add_test(NAME ${title} COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -x c++
                               ${PROJECT_SOURCE_DIR}/include/tapeless/tapeless.h)
set_tests_properties(${title} PROPERTIES PASS_REGULAR_EXPRESSION "Compile with -std=c[+][+]20")

if(CMAKE_CROSSCOMPILING) # The others build programs for this machine.
  return()
endif()
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
add_test(NAME "install: a program outside the tree builds against the installed package"
  COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/installed
          -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER} -DC_COMPILER=${CMAKE_C_COMPILER}
          "-DFLAGS=${CMAKE_CXX_FLAGS_${build_type}}" -P ${CMAKE_CURRENT_SOURCE_DIR}/check_install.cmake)
add_test(NAME "install: a parent project's -ffast-math and -Ofast do not reach the library"
  COMMAND ${CMAKE_COMMAND} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/loose_parent -DCOMPILER=${CMAKE_CXX_COMPILER}
          -DGENERATOR=${CMAKE_GENERATOR} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_strict_math.cmake)
