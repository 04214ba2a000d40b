cmake_minimum_required(VERSION 3.25)
project(tapeless VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "A define-then-run autodiff engine for the CPU")

option(TAPELESS_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TAPELESS_BUILD_PROGRAMS "Build the command, the examples and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TAPELESS_BUILD_MPI "Build the component tapeless::mpi, if MPI is found" ON)
option(TAPELESS_FUZZ "Build the fuzzer, which needs Clang" OFF)
option(TAPELESS_UNITY_BUILD "Compile each folder as one unit" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)

include(cmake/dependencies.cmake)
include(cmake/strict_math.cmake)
include(cmake/unity.cmake)
include(cmake/library.cmake)
include(cmake/install.cmake)

if(TAPELESS_BUILD_MPI AND MPI_FOUND)
  add_subdirectory(mpi)
endif()

if(TAPELESS_BUILD_PROGRAMS)
  find_package(CLI11 2.3 CONFIG REQUIRED)
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()

if(TAPELESS_BUILD_TESTS)
  enable_language(C)
  enable_testing()
  add_subdirectory(tests)
endif()
