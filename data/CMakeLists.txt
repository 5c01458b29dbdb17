revdarts_folder(
  USES support
  PRIVATE HighFive::HighFive TBB::tbb ${SENTENCEPIECE_LIBRARY} ${SENTENCEPIECE_TRAIN_LIBRARY})
