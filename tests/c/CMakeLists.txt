# The C interface, from strict C99.
add_executable(write_models write_models.cc)
target_link_libraries(write_models PRIVATE tapeless::tapeless)
add_test(NAME "c: its models are written" COMMAND write_models)
set_tests_properties("c: its models are written" PROPERTIES FIXTURES_SETUP c_models)

add_executable(c_host host.c)
target_link_libraries(c_host PRIVATE tapeless::tapeless)
set_target_properties(c_host PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
add_test(NAME "c: a program loads, runs, trains and saves a model" COMMAND c_host)
set_tests_properties("c: a program loads, runs, trains and saves a model" PROPERTIES FIXTURES_REQUIRED c_models)
