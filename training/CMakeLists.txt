revdarts_folder(TORCH USES inference PUBLIC nlohmann_json::nlohmann_json PRIVATE absl::crc32c ${CMAKE_DL_LIBS})

if(TARGET MPI::MPI_C)
  add_library(revdarts_mpi MODULE mpi/module.cc)
  target_include_directories(revdarts_mpi PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
  target_compile_definitions(revdarts_mpi PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
  target_link_libraries(revdarts_mpi PRIVATE MPI::MPI_C revdarts_warnings)
  # Before the folder that MPI's own flags name, so that an installed copy is found first.
  target_link_options(revdarts_mpi PRIVATE "LINKER:-rpath,$ORIGIN")
  set_target_properties(revdarts_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endif()
