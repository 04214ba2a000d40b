include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tapeless)
target_include_directories(tapeless PUBLIC $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(tapeless PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# A toolchain outside the system, such as conda-forge's, has a newer C++ runtime than a program
# built with the system's compiler would link. Such a program is given the newer one, which serves
# both, wherever that is still in place.
get_target_property(dnnl_library DNNL::dnnl LOCATION)
cmake_path(GET dnnl_library PARENT_PATH dependency_dir)
set(TAPELESS_RUNTIME_DIR "")
if(EXISTS ${dependency_dir}/libstdc++.so.6 AND NOT dependency_dir MATCHES "^(/usr)?/lib")
  set(TAPELESS_RUNTIME_DIR ${dependency_dir})
  set_target_properties(tapeless PROPERTIES INSTALL_RPATH ${dependency_dir})
endif()

configure_package_config_file(${PROJECT_SOURCE_DIR}/cmake/tapeless-config.cmake.in
  ${PROJECT_BINARY_DIR}/tapeless-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/tapeless-config-version.cmake
  COMPATIBILITY SameMajorVersion)

# The same for pkg-config. The file finds the prefix from its own place, so that can be moved.
set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH TAPELESS_HEADERS_FROM_PC ${pkgconfig_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(TAPELESS_RUNTIME_FLAGS "")
if(TAPELESS_RUNTIME_DIR)
  string(REPLACE " " "\\ " runtime "${TAPELESS_RUNTIME_DIR}")
  set(TAPELESS_RUNTIME_FLAGS "${runtime}/libstdc++.so.6 -Wl,-rpath,${runtime} -Wl,-rpath-link,${runtime}")
endif()
configure_file(${PROJECT_SOURCE_DIR}/cmake/tapeless.pc.in ${PROJECT_BINARY_DIR}/tapeless.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tapeless.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(TARGETS tapeless EXPORT tapeless-targets)
install(EXPORT tapeless-targets NAMESPACE tapeless:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/tapeless-config.cmake
              ${PROJECT_BINARY_DIR}/tapeless-config-version.cmake DESTINATION ${package_dir})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tapeless TYPE INCLUDE MESSAGE_NEVER)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
