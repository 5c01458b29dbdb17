find_package(GTest CONFIG REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(revdarts_tests ${sources})
target_include_directories(revdarts_tests PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(revdarts_tests PRIVATE revdarts_experiments revdarts_warnings GTest::gmock_main)
target_precompile_headers(revdarts_tests PRIVATE <ATen/ATen.h> <gmock/gmock.h> <fmt/format.h> <google/protobuf/message.h>)
target_compile_options(revdarts_tests PRIVATE -O0)

# One CTest entry for each suite: loading LibTorch takes longer than most tests do.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
  file(STRINGS "${source}" suites REGEX "^TEST(_F|_P)?\\(")
  list(TRANSFORM suites REPLACE "^TEST[_FP]*\\(([A-Za-z0-9]+),.*" "\\1")
  list(REMOVE_DUPLICATES suites)
  foreach(suite IN LISTS suites)
    add_test(NAME ${suite} COMMAND revdarts_tests "--gtest_filter=${suite}.*:*/${suite}.*")
    set_tests_properties(${suite} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests" SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests.*SKIPPED")
  endforeach()
endforeach()

# The command line, as a user meets it.
file(GLOB scripts CONFIGURE_DEPENDS experiments/test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest --quiet -p no:cacheprovider "${script}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "REVDARTS=$<TARGET_FILE:revdarts>")
endforeach()
