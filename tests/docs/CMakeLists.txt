# The code on each page is compiled and run.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(extractor ${PROJECT_SOURCE_DIR}/cmake/extract_doc_code.cmake)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

foreach(page IN LISTS pages)
  file(STRINGS ${page} fence LIMIT_COUNT 1 REGEX "^```c(pp)?$")
  file(STRINGS ${page} needs_mpi LIMIT_COUNT 1 REGEX "^#include <tapeless/mpi/")
  if(NOT fence OR (needs_mpi AND NOT TARGET tapeless::mpi))
    continue()
  endif()
  cmake_path(GET page STEM name)
  set(program ${name}.cc)
  if(fence STREQUAL "```c")
    set(program ${name}.c)
  endif()
  add_custom_command(OUTPUT ${program}
    COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DPROGRAM=${program} -P ${extractor}
    DEPENDS ${page} ${extractor})
  add_executable(doc_${name} ${program})
  set_target_properties(doc_${name} PROPERTIES C_STANDARD 99 LINKER_LANGUAGE CXX)
  target_link_libraries(doc_${name} PRIVATE tapeless)
  target_compile_options(doc_${name} PRIVATE -O0 -Wno-unused)
  add_test(NAME "docs: the code in ${name}.md runs" COMMAND doc_${name})
  if(needs_mpi)
    target_link_libraries(doc_${name} PRIVATE tapeless::mpi)
    set_tests_properties("docs: the code in ${name}.md runs" PROPERTIES ENVIRONMENT "OMPI_MCA_pml=ob1;OMPI_MCA_btl=self")
  endif()
endforeach()

# The tutorial reads the digits as from the top of the checkout, and c.md reads the model that it saves.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${CMAKE_CURRENT_BINARY_DIR}/examples SYMBOLIC)
set_tests_properties("docs: the code in tutorial.md runs" PROPERTIES FIXTURES_SETUP digits
  PASS_REGULAR_EXPRESSION "accuracy +0[.]9.*The last image shows 8")
set_tests_properties("docs: the code in c.md runs" PROPERTIES FIXTURES_REQUIRED digits)

add_test(NAME "docs: architecture.md shows what its code prints"
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:doc_architecture> "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}"
          -DPAGE=${PROJECT_SOURCE_DIR}/docs/architecture.md
          -P ${CMAKE_CURRENT_SOURCE_DIR}/check_printed.cmake)
