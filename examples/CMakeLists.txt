# Builds the library's examples against an installed libperfmill.
cmake_minimum_required(VERSION 3.21)
project(perfmill-examples LANGUAGES C)

find_package(perfmill 0.1 REQUIRED)
foreach(example dump allocations)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE perfmill::perfmill)
endforeach()
