revdarts_folder(TORCH USES kernels)
