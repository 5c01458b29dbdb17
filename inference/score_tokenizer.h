#pragma once

#include <functional>
#include <string>
#include <vector>

namespace revdarts {

using Words = std::vector<std::u32string>;
using ScoreTokenizer = std::function<Words(std::u32string line)>;

// The tokeniser that sacreBLEU knows by this name: 13a, none, zh or char.
ScoreTokenizer score_tokenizer(const std::string& name);

}  // namespace revdarts
