revdarts_folder(
  PUBLIC fmt::fmt protobuf::libprotobuf
  PRIVATE ICU::uc ZLIB::ZLIB TBB::tbb indicators::indicators revdarts::xxhash)
