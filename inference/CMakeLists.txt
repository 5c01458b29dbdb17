revdarts_folder(TORCH USES supernet)
