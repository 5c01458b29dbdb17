revdarts_folder(TORCH USES supernet PRIVATE TBB::tbb)
