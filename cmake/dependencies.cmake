# The libraries that the engine stands on. Nothing is downloaded. The oldest versions are those of
# Debian 13, and environment.yml has the newest that are tested.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB 1.2.11 REQUIRED)
find_package(Iconv REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(libzip 1.10 CONFIG REQUIRED)
find_package(hwy 1.2 CONFIG REQUIRED)
find_package(dnnl 3.7 CONFIG REQUIRED)

# These two accept only their own major version, so the minimum is checked here. Debian's protobuf
# has no package file, and CMake's own module cannot link the newer ones.
find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
if(absl_VERSION VERSION_LESS 20240722 OR Protobuf_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "tapeless needs Abseil 20240722 and protobuf 3.21, or later; "
                      "found ${absl_VERSION} and ${Protobuf_VERSION}")
endif()

# Debian's package file for OpenBLAS names paths that do not exist. Its build for OpenMP, which is
# the one that stays on the calling thread, has a folder of its own, and leaves out LAPACKE.
find_library(OpenBLAS_LIBRARY openblas PATH_SUFFIXES openblas-openmp REQUIRED)
find_path(OpenBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)
add_library(tapeless_openblas INTERFACE IMPORTED)
target_include_directories(tapeless_openblas INTERFACE ${OpenBLAS_INCLUDE_DIR})
target_link_libraries(tapeless_openblas INTERFACE ${OpenBLAS_LIBRARY})
if(NOT EXISTS ${OpenBLAS_INCLUDE_DIR}/lapacke.h)
  find_library(LAPACKE_LIBRARY lapacke REQUIRED)
  target_link_libraries(tapeless_openblas INTERFACE ${LAPACKE_LIBRARY})
endif()

if(TAPELESS_BUILD_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3.0 COMPONENTS CXX)
endif()
