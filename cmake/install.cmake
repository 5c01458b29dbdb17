install(TARGETS revdarts RUNTIME_DEPENDENCY_SET needed DESTINATION bin)
if(TARGET revdarts_mpi)
  install(TARGETS revdarts_mpi RUNTIME_DEPENDENCY_SET needed DESTINATION lib/revdarts)
endif()
install(FILES experiments/completion.bash DESTINATION share/bash-completion/completions RENAME revdarts)

# Libraries inside the checkout, such as those of ./dev, would go with it, so the program gets copies.
string(REGEX REPLACE "[][+.*?^$()|\\]" "\\\\\\0" checkout "${PROJECT_SOURCE_DIR}")
install(RUNTIME_DEPENDENCY_SET needed DESTINATION lib/revdarts POST_INCLUDE_REGEXES "^${checkout}/" POST_EXCLUDE_REGEXES .)
if(TORCH_INSTALL_PREFIX MATCHES "^${checkout}/")
  # MKL loads one of these for the processor that it finds.
  file(GLOB kernels "${TORCH_INSTALL_PREFIX}/lib/libmkl_*.so.*")
  list(FILTER kernels INCLUDE REGEX "libmkl_(def|mc|avx|vml)[^/]*$")
  install(FILES ${kernels} DESTINATION lib/revdarts)
endif()

# For find_package(revdarts).
include(CMakePackageConfigHelpers)
write_basic_package_version_file(revdarts-config-version.cmake COMPATIBILITY SameMinorVersion)
target_compile_features(revdarts_support PUBLIC cxx_std_20)
set_target_properties(revdarts_torch PROPERTIES EXPORT_NAME torch)
install(TARGETS revdarts_torch EXPORT revdarts)
install(EXPORT revdarts NAMESPACE revdarts:: FILE targets.cmake DESTINATION lib/cmake/revdarts)
install(FILES cmake/revdarts-config.cmake cmake/dependencies.cmake "${PROJECT_BINARY_DIR}/revdarts-config-version.cmake"
        DESTINATION lib/cmake/revdarts)
