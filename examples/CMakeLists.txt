cmake_minimum_required(VERSION 3.25)
project(revdarts_examples LANGUAGES CXX)

find_package(revdarts 0.1 REQUIRED)

# Each folder of revdarts is a target, which brings those that it uses.
add_executable(own_module own_module.cc)
target_link_libraries(own_module PRIVATE revdarts::reversible)

add_executable(own_operation own_operation.cc)
target_link_libraries(own_operation PRIVATE revdarts::experiments)

add_executable(translate translate.cc)
target_link_libraries(translate PRIVATE revdarts::inference)
