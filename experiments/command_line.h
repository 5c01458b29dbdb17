#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "experiments/config.pb.h"

namespace revdarts {

struct Flag {
  std::string name;
  std::string value;                  // its placeholder in the help: a word for each value, in brackets if optional
  std::string help;                   // empty: that of the first setting
  std::vector<std::string> settings;  // the paths that it sets, if it stands for settings
  bool repeats = false;               // may be given again. A placeholder that ends in "..." takes any number of values
};

class Arguments;

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::string operand;  // the placeholder of its positional argument, if it has one; with "..." of any number
  std::vector<Flag> flags;
  void (*run)(const Arguments&);
  bool on_ranks = false;  // under mpiexec its processes work together
};

// A command's parsed arguments. Every command takes the common flags too, unless it has its own of that name.
class Arguments {
 public:
  Arguments(const Command& command, const std::vector<std::string>& words);

  bool has(const std::string& flag) const { return values_.contains(flag); }
  // These throw if the flag was not given.
  const std::vector<std::string>& all(const std::string& flag) const;
  const std::string& get(const std::string& flag) const { return all(flag).front(); }
  const std::vector<std::string>& operands() const;
  const std::string& operand() const { return operands().front(); }
  // As they were typed, after the command's name.
  const std::vector<std::string>& words() const { return words_; }

  // From 1 to `most`.
  int64_t count(const std::string& flag, int64_t usual, int64_t most = std::numeric_limits<int32_t>::max()) const;
  std::optional<std::filesystem::path> optional_path(const std::string& flag) const;
  // From --encoding: of the command's first text and of its second.
  std::array<std::string, 2> encodings() const;

  // `base` or the defaults, then each --config, then each --set, then the flags that stand for settings.
  // It also sizes the thread pool.
  Config config(Config base) const;
  Config config() const;
  double max_seconds() const;

 private:
  const Command* command_;
  std::vector<std::string> words_;
  std::map<std::string, std::vector<std::string>> values_;
};

std::string help_text(const Command& command);

// Cuts "PATH=VALUE" in two. `flag` is for the error.
std::pair<std::string, std::string> split_assignment(const std::string& text, std::string_view flag);

}  // namespace revdarts
