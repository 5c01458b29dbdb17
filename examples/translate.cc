// translate model.h5 "A first sentence." "A second."

#include "inference/translate.h"

#include <iostream>

#include "kernels/settings.pb.h"

int main(int count, char** words) try {
  if (count < 3) throw std::invalid_argument("usage: translate model.h5 SENTENCE...");
  const revdarts::Hdf5Reader file(words[1], revdarts::kModelFormat);
  const auto [card, model] = revdarts::StoredModel::load(file, revdarts::kernels::inference_path({}));

  revdarts::DecodingSettings settings;
  settings.set_beam(4);
  const revdarts::Translator translator(card, *model, settings);
  const revdarts::Sentences sources = translator.encode({words + 2, words + count});
  for (const std::string& line : translator.best_lines(translator(sources))) std::cout << line << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
