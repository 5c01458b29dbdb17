revdarts_folder(TORCH USES training)
