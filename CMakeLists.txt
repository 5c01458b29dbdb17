cmake_minimum_required(VERSION 3.25)
project(revdarts VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
option(REVDARTS_TESTS "Build the tests" ON)
option(REVDARTS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(REVDARTS_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1 -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/dependencies.cmake)
find_package(MPI COMPONENTS C)
# Reports hold plotly.js, which Plotly's Python package carries.
find_package(Python REQUIRED COMPONENTS Interpreter)
find_file(PLOTLY_JS plotly.min.js HINTS "${Python_SITELIB}/plotly/package_data" REQUIRED)

# One search path for libraries, before and after installing. CMake would pad one that it must rewrite with empty
# entries, and those mean the folder that the user happens to be in.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/../lib/revdarts" "${TORCH_INSTALL_PREFIX}/lib")

include(cmake/folders.cmake)

foreach(folder support data search_spaces kernels reversible supernet inference training search retrain experiments)
  add_subdirectory(${folder})
endforeach()

# These hold Protobuf's printers and parsers, whose hash tables must keep the layout that the library was built with.
if(REVDARTS_SANITIZE)
  target_compile_definitions(revdarts_support PRIVATE NDEBUG_SANITIZER)
  target_compile_definitions(revdarts_search_spaces PRIVATE NDEBUG_SANITIZER)
endif()

include(cmake/install.cmake)

if(REVDARTS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
