#pragma once

#include <filesystem>
#include <optional>

#include "supernet/model_file.h"
#include "training/stop.h"

namespace revdarts {

// The corpus with the teacher's translations as its training and validation targets (Kim and Rush 2016). They are kept
// in `file`, a corpus that grows as they are made, so a run that stops goes on from there. Empty if it was stopped.
std::optional<Corpus> distil_sequences(const StoredModel& teacher, const Corpus& corpus, int beam,
                                       const std::filesystem::path& file, const StopRequest& stop);

}  // namespace revdarts
