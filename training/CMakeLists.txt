revdarts_folder(TORCH USES inference PUBLIC nlohmann_json::nlohmann_json PRIVATE ${CMAKE_DL_LIBS})

if(TARGET MPI::MPI_C)
  add_library(revdarts_mpi MODULE mpi/module.cc)
  target_include_directories(revdarts_mpi PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
  target_compile_definitions(revdarts_mpi PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
  target_link_libraries(revdarts_mpi PRIVATE MPI::MPI_C revdarts_warnings)
  set_target_properties(revdarts_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
                                                INSTALL_RPATH "${TORCH_INSTALL_PREFIX}/lib" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS revdarts_mpi LIBRARY DESTINATION lib)
endif()
