find_package(GTest CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
add_executable(revdarts_tests ${sources})
target_include_directories(revdarts_tests PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(revdarts_tests PRIVATE revdarts_experiments revdarts_warnings GTest::gmock_main HighFive::HighFive)
target_precompile_headers(revdarts_tests PRIVATE <ATen/ATen.h> <gmock/gmock.h> <fmt/format.h> <google/protobuf/message.h>)
target_compile_options(revdarts_tests PRIVATE -O0)

# One CTest entry for each suite: loading LibTorch takes longer than most tests do.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
  file(STRINGS "${source}" suites REGEX "^TEST(_F|_P)?\\(")
  list(TRANSFORM suites REPLACE "^TEST[_FP]*\\(([A-Za-z0-9]+),.*" "\\1")
  list(REMOVE_DUPLICATES suites)
  list(REMOVE_ITEM suites Ranks)
  foreach(suite IN LISTS suites)
    add_test(NAME ${suite} COMMAND revdarts_tests "--gtest_filter=${suite}.*:*/${suite}.*")
    set_tests_properties(${suite} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests" SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests.*SKIPPED")
  endforeach()
endforeach()

if(TARGET revdarts_mpi)
  add_dependencies(revdarts_tests revdarts_mpi)
  set_property(TARGET revdarts_tests APPEND PROPERTY INSTALL_RPATH "${PROJECT_BINARY_DIR}")
  foreach(count IN ITEMS 2 3)
    add_test(NAME Ranks${count} COMMAND "${MPIEXEC_EXECUTABLE}" -n ${count} $<TARGET_FILE:revdarts_tests> --gtest_filter=Ranks.*)
    set_tests_properties(Ranks${count} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests;SKIPPED")
  endforeach()
endif()

# The command line, as a user meets it.
file(GLOB scripts CONFIGURE_DEPENDS experiments/test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest --quiet -p no:cacheprovider "${script}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "REVDARTS=$<TARGET_FILE:revdarts>;MPIEXEC=${MPIEXEC_EXECUTABLE}")
endforeach()

# For `./dev interop`.
add_executable(revdarts_logits experiments/interop/logits.cc)
target_link_libraries(revdarts_logits PRIVATE revdarts_training revdarts_warnings)
target_precompile_headers(revdarts_logits REUSE_FROM revdarts_precompiled)

# That suite builds the examples against an installed revdarts. This only tells clang-tidy how to read them.
file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/*.cc")
add_library(revdarts_examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(revdarts_examples PRIVATE revdarts_experiments revdarts_warnings)
