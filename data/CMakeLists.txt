revdarts_folder(
  USES support
  PRIVATE HighFive::HighFive TBB::tbb revdarts::sentencepiece revdarts::sentencepiece_train)
