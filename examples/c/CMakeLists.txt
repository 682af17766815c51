# Builds the examples against an installed lochan.
cmake_minimum_required(VERSION 3.18)
project(lochan_examples LANGUAGES C)

find_package(lochan 0.1 REQUIRED)
foreach(name append scan merge)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE lochan::lochan)
endforeach()
