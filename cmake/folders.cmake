add_library(revdarts_warnings INTERFACE)
target_compile_options(revdarts_warnings INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)

# Without OpenMP, at::parallel_for is silently serial. The standard library must come first: PyPI's LibTorch exports
# copies of parts of std::filesystem, and those crash.
add_library(revdarts_torch INTERFACE)
target_link_libraries(revdarts_torch INTERFACE stdc++ torch OpenMP::OpenMP_CXX)

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/precompiled.cc" CONTENT "")
add_library(revdarts_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cc")
target_link_libraries(revdarts_precompiled PRIVATE revdarts_torch revdarts_warnings fmt::fmt protobuf::libprotobuf)
target_precompile_headers(revdarts_precompiled PRIVATE <ATen/core/Tensor.h> <ATen/TensorOperators.h> <filesystem>
                          <fmt/format.h> <google/protobuf/message.h>)

# Makes the current folder a library of all its sources and schemas. It can include its own headers and those of
# the folders in USES, and no others: that is how the build enforces the order of the folders.
function(revdarts_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "TORCH" "" "USES;PUBLIC;PRIVATE")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(target revdarts_${folder})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/(main|module)\\.cc$")
  add_library(${target} STATIC ${sources})

  set(headers "${CMAKE_CURRENT_BINARY_DIR}/include")
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
  file(MAKE_DIRECTORY "${headers}" "${generated}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${headers}/${folder}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${headers}>")
  target_include_directories(${target} SYSTEM PUBLIC "$<BUILD_INTERFACE:${generated}>")

  file(GLOB schemas CONFIGURE_DEPENDS *.proto)
  foreach(schema IN LISTS schemas)
    cmake_path(GET schema STEM name)
    set(stem "${generated}/${folder}/${name}.pb")
    add_custom_command(
      OUTPUT "${stem}.h" "${stem}.cc"
      COMMAND protobuf::protoc "--proto_path=${PROJECT_SOURCE_DIR}" "--cpp_out=${generated}" "${schema}"
      DEPENDS "${schema}"
      VERBATIM)
    target_sources(${target} PRIVATE "${stem}.h" "${stem}.cc")
    set_source_files_properties("${stem}.cc" PROPERTIES COMPILE_OPTIONS -w SKIP_PRECOMPILE_HEADERS ON)
  endforeach()

  list(TRANSFORM arg_USES PREPEND revdarts_)
  target_link_libraries(${target} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE} $<BUILD_INTERFACE:revdarts_warnings>)
  if(arg_TORCH)
    target_link_libraries(${target} PUBLIC revdarts_torch)
    target_precompile_headers(${target} REUSE_FROM revdarts_precompiled)
  endif()

  set_target_properties(${target} PROPERTIES EXPORT_NAME ${folder})
  install(TARGETS ${target} EXPORT revdarts ARCHIVE DESTINATION lib INCLUDES DESTINATION include/revdarts)
  install(DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" "${generated}/" DESTINATION include/revdarts MESSAGE_NEVER
          FILES_MATCHING PATTERN *.h)
endfunction()
