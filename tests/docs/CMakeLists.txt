# The code on each page is compiled and run.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(extractor ${PROJECT_SOURCE_DIR}/cmake/extract_doc_code.cmake)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

foreach(page IN LISTS pages)
  file(STRINGS ${page} has_code LIMIT_COUNT 1 REGEX "^```cpp")
  file(STRINGS ${page} needs_mpi LIMIT_COUNT 1 REGEX "^#include <tapeless/mpi/")
  if(NOT has_code OR (needs_mpi AND NOT TARGET tapeless::mpi))
    continue()
  endif()
  cmake_path(GET page STEM name)
  add_custom_command(OUTPUT ${name}.cc
    COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DPROGRAM=${name}.cc -P ${extractor}
    DEPENDS ${page} ${extractor})
  add_executable(doc_${name} ${name}.cc)
  target_link_libraries(doc_${name} PRIVATE tapeless)
  target_compile_options(doc_${name} PRIVATE -O0 -Wno-unused)
  add_test(NAME "docs: the code in ${name}.md runs" COMMAND doc_${name})
  if(needs_mpi)
    target_link_libraries(doc_${name} PRIVATE tapeless::mpi)
    set_tests_properties("docs: the code in ${name}.md runs" PROPERTIES ENVIRONMENT "OMPI_MCA_pml=ob1;OMPI_MCA_btl=self")
  endif()
endforeach()

add_test(NAME "docs: architecture.md shows what its code prints"
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:doc_architecture>
          -DPAGE=${PROJECT_SOURCE_DIR}/docs/architecture.md
          -P ${CMAKE_CURRENT_SOURCE_DIR}/check_printed.cmake)
