cmake_minimum_required(VERSION 3.18)
project(butanol C)

find_package(langmol REQUIRED)
add_executable(butanol butanol.c)
target_link_libraries(butanol PRIVATE langmol::langmol)
