# tapeless_compile_by_folder(TARGET) compiles the sources of each folder as one unit. Parsing and
# instantiating the standard library once per folder makes a cold build several times as fast.
# Names in anonymous namespaces must therefore differ within a folder.
function(tapeless_compile_by_folder target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${TAPELESS_UNITY_BUILD}
    UNITY_BUILD_MODE GROUP)
  # GCC takes a source that is included in a unit for a header, where this warning would be right.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # It need not collect its garbage before it has used half a gigabyte.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # Highway reads such a file once for each instruction set, so it has to stand alone.
    file(STRINGS ${source} rereads LIMIT_COUNT 1 REGEX "^#define HWY_TARGET_INCLUDE")
    if(NOT rereads)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
