#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "data/vocabulary.h"
#include "supernet/model.h"

namespace revdarts {

// A checkpoint has this format too: it is a model file with the state of its training added.
constexpr FileFormat kModelFormat{"revdarts model", 1};

// All of a model file but its tensors.
struct ModelCard {
  ModelDescription description;
  Vocabulary vocabulary;
  std::string config;  // of the run that made it

  static ModelCard load(const Hdf5Reader& file);
};

struct StoredModel {
  ModelCard card;
  std::unique_ptr<Model> model;

  // `rounds` is as for `for_inference`.
  static StoredModel load(const Hdf5Reader& file, const kernels::Path& path, int rounds = 0);
};

void write_model(Hdf5Writer& file, const ModelCard& card, const Model& model);
void save_model(const std::filesystem::path& path, const ModelCard& card, const Model& model);
void read_tensors(const Hdf5Reader& file, Model& model);

// Of the names and values of the weights and alpha.
std::string model_checksum(const Model& model);

}  // namespace revdarts
