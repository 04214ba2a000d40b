# The optional component tapeless::mpi. It is a library of its own, so that tapeless needs no MPI.
add_library(tapeless_mpi SHARED mpi_group.cc)
add_library(tapeless::mpi ALIAS tapeless_mpi)
target_link_libraries(tapeless_mpi PUBLIC tapeless MPI::MPI_CXX)
target_link_options(tapeless_mpi PRIVATE LINKER:--version-script=${exports})
set_target_properties(tapeless_mpi PROPERTIES
  EXPORT_NAME mpi
  CXX_VISIBILITY_PRESET hidden
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH $ORIGIN
  INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS tapeless_mpi EXPORT tapeless-mpi-targets)
install(EXPORT tapeless-mpi-targets NAMESPACE tapeless:: DESTINATION ${package_dir})
