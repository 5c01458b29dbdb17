revdarts_folder(TORCH USES search retrain PRIVATE Boost::program_options absl::strings)

target_compile_definitions(revdarts_experiments PRIVATE REVDARTS_VERSION="${PROJECT_VERSION}")

# See resources.h.
file(GLOB resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     presets/*.txtpb genotypes/*.txtpb pytorch/files/*.py report/page/* *.bash)
set(entries "")
macro(embed name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" text)
  string(APPEND entries "{\"${name}\", R\"resource(${text})resource\"sv},\n")
endmacro()
foreach(resource IN LISTS resources)
  embed("${resource}" "${resource}")
endforeach()
embed(plotly.js "${PLOTLY_JS}")
file(CONFIGURE OUTPUT generated/experiments/resources.inc CONTENT "@entries@" @ONLY)

add_executable(revdarts main.cc)
target_link_libraries(revdarts PRIVATE revdarts_experiments revdarts_warnings)
set_target_properties(revdarts PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
if(TARGET revdarts_mpi)
  add_dependencies(revdarts revdarts_mpi)
endif()
