revdarts_folder(TORCH USES support PRIVATE DNNL::dnnl hwy::hwy mimalloc)

# Leaves AVX-512, AVX2, NEON and the baseline. The kernels need vectors whose size is known when they are compiled.
target_compile_definitions(
  revdarts_kernels
  PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_NEON_BF16)")

# A LibTorch for CUDA has enabled that language, for the architectures in TORCH_CUDA_ARCH_LIST.
if(TARGET torch_cuda)
  file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cu)
  add_library(revdarts_gpu OBJECT ${gpu_sources})
  target_include_directories(revdarts_gpu PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_features(revdarts_gpu PRIVATE cuda_std_20)
  target_compile_options(revdarts_gpu PRIVATE --extended-lambda --expt-relaxed-constexpr)
  target_link_libraries(revdarts_gpu PRIVATE torch)
  target_sources(revdarts_kernels PRIVATE $<TARGET_OBJECTS:revdarts_gpu>)
  target_compile_definitions(revdarts_kernels PRIVATE REVDARTS_CUDA)
  target_link_libraries(revdarts_kernels PRIVATE CUDA::cublas)
endif()
