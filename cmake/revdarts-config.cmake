if(NOT TARGET revdarts::experiments)
  enable_language(C)  # for HDF5
  include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
endif()
