# Undoes the options that loosen arithmetic, which a parent project or CXXFLAGS may have set. They
# would change results, and link code that sets flush-to-zero in every process that loads us.
# Only this directory and those below it are affected.

# No later option undoes all of -Ofast, so it becomes the level that it includes.
string(TOUPPER "${CMAKE_BUILD_TYPE};${CMAKE_CONFIGURATION_TYPES}" configurations)
list(TRANSFORM configurations PREPEND _)
foreach(tool IN ITEMS CXX SHARED_LINKER EXE_LINKER)
  foreach(suffix IN ITEMS "" LISTS configurations)
    string(REPLACE -Ofast -O3 CMAKE_${tool}_FLAGS${suffix} "${CMAKE_${tool}_FLAGS${suffix}}")
  endforeach()
endforeach()
foreach(property IN ITEMS COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  string(REPLACE -Ofast -O3 options "${options}")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()
remove_definitions(-Ofast)

# As groups, since CMake would drop an option that the parent has given earlier too.
add_compile_options("SHELL:-fno-fast-math")
add_link_options("SHELL:-fno-fast-math -fno-unsafe-math-optimizations")
