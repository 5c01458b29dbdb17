revdarts_folder(TORCH USES support PRIVATE DNNL::dnnl hwy::hwy mimalloc)

# Leaves AVX-512, AVX2, NEON and the baseline. The kernels need vectors whose size is known when they are compiled.
target_compile_definitions(
  revdarts_kernels
  PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_NEON_BF16)")
