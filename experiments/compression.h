#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "experiments/config.pb.h"
#include "training/loop.h"

namespace revdarts {

struct CompressionRequest {
  std::filesystem::path model;
  std::filesystem::path teacher;
  std::optional<std::string> genotype;  // of a student, which is trained first and takes the model's place
  Config config;
};

// From a trained model to out/model.h5, resumably. `corpus` has the model's vocabulary.
Outcome compress(const CompressionRequest& request, const Corpus& corpus, const std::filesystem::path& out,
                 const StopRequest& stop);

}  // namespace revdarts
