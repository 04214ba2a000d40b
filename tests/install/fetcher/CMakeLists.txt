cmake_minimum_required(VERSION 3.25)
project(fetcher LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(tapeless GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(tapeless)

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE tapeless::tapeless)
