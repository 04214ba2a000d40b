# A parent project that loosens arithmetic in every way that reaches its subdirectories. Building all
# of tapeless would take minutes, so this builds a small program with the same options.
cmake_minimum_required(VERSION 3.25)
project(loose_parent LANGUAGES CXX)

string(APPEND CMAKE_CXX_FLAGS " -ffast-math -funsafe-math-optimizations")
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO -Ofast)
add_definitions(-ffinite-math-only)
add_compile_options(-fno-fast-math $<$<COMPILE_LANGUAGE:CXX>:-Ofast> -freciprocal-math -fno-signed-zeros)
add_link_options(-Ofast -ffast-math)
set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../..)

# The targets of a directory take its flags, so `add_probes` runs at the end of that of tapeless.
function(add_probes)
  set(source ${CMAKE_SOURCE_DIR}/probe.cc)
  include_directories(${root})
  add_executable(probe ${source})
  add_library(loosened_later OBJECT ${source})
  target_compile_options(loosened_later PRIVATE -ffast-math)
endfunction()
file(WRITE ${CMAKE_BINARY_DIR}/probes.cmake "cmake_language(DEFER CALL add_probes)")
set(CMAKE_PROJECT_tapeless_INCLUDE ${CMAKE_BINARY_DIR}/probes.cmake)

set(TAPELESS_BUILD_MPI OFF CACHE BOOL "")
add_subdirectory(${root} tapeless)

if(NOT CMAKE_CXX_FLAGS_RELWITHDEBINFO STREQUAL -Ofast)
  message(FATAL_ERROR "tapeless has changed the flags of its parent")
endif()
