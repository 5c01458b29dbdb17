revdarts_folder(TORCH USES search retrain PRIVATE Boost::program_options)

target_compile_definitions(revdarts_experiments PRIVATE REVDARTS_VERSION="${PROJECT_VERSION}")

# The presets and genotypes are compiled in, so that the program is one file.
foreach(folder IN ITEMS presets genotypes)
  file(GLOB presets CONFIGURE_DEPENDS ${folder}/*.txtpb)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets})
  set(entries "")
  foreach(preset IN LISTS presets)
    cmake_path(GET preset STEM name)
    file(READ "${preset}" text)
    string(APPEND entries "{\"${name}\", R\"preset(${text})preset\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/experiments/${folder}.inc CONTENT "@entries@" @ONLY)
endforeach()

add_executable(revdarts main.cc)
target_link_libraries(revdarts PRIVATE revdarts_experiments revdarts_warnings)
set_target_properties(revdarts PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" INSTALL_RPATH_USE_LINK_PATH ON)
# INSTALL_RPATH_USE_LINK_PATH skips folders inside the project, such as the environment that ./dev makes.
set_property(TARGET revdarts APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib" "${TORCH_INSTALL_PREFIX}/lib")
if(TARGET revdarts_mpi)
  add_dependencies(revdarts revdarts_mpi)
  set_property(TARGET revdarts APPEND PROPERTY BUILD_RPATH "${PROJECT_BINARY_DIR}")
endif()
install(TARGETS revdarts)
