#include "experiments/command_line.h"

#include <algorithm>
#include <boost/program_options.hpp>
#include <cmath>
#include <limits>
#include <sstream>

#include "experiments/config.h"
#include "experiments/quantities.h"
#include "kernels/path.h"
#include "support/choices.h"
#include "support/error.h"
#include "support/settings.h"
#include "training/ranks.h"

namespace revdarts {
namespace {

namespace po = boost::program_options;

// No flag can be called this, so it is reachable only by position.
constexpr const char* kOperand = " operand";

std::vector<Flag> flags_of(const Command& command) {
  static const std::vector<Flag> common = {
      {"config", "FILE|PRESET", "Settings as Protobuf text; may be repeated", {}, true},
      {"set", "PATH=VALUE", "One setting, over any config; may be repeated. `revdarts settings` lists them", {}, true},
      {"steps",
       "N",
       "Weight updates in all",
       {"search.training.steps", "retrain.training.steps", "compress.training.steps"}},
      {"max-time", "TIME", "Stop training, resumably, after 90s, 30m, 8h or 2d"},
      {"seed", "N", "", {"seed"}},
      {"threads", "N", "", {"compute.threads"}},
      {"device", "NAME", "", {"compute.device"}},
      {"precision", "auto|fp32|bf16", "", {"compute.precision"}},
      {"help", "", "Show this help"},
  };
  std::vector<Flag> flags = command.flags;
  for (const Flag& flag : common) {
    if (std::ranges::count(command.flags, flag.name, &Flag::name) == 0) flags.push_back(flag);
  }
  return flags;
}

size_t value_count(const Flag& flag) { return flag.value.empty() ? 0 : 1 + std::ranges::count(flag.value, ' '); }

po::options_description describe(const std::vector<Flag>& flags) {
  po::options_description options("options", /*line_length=*/110);
  for (const Flag& flag : flags) {
    const std::string help = flag.help.empty() ? help_for(Config(), flag.settings.front()) : flag.help;
    const std::string name = flag.name == "help" ? "help,h" : flag.name;
    if (flag.value.empty()) {
      options.add_options()(name.c_str(), help.c_str());
      continue;
    }
    auto* value = po::value<std::vector<std::string>>()->value_name(flag.value);
    options.add_options()(
        name.c_str(), value_count(flag) > 1 || flag.value.ends_with("...") ? value->multitoken() : value, help.c_str());
  }
  return options;
}

std::vector<po::option> parse(const Command& command, const std::vector<std::string>& words) {
  const std::vector<Flag> flags = flags_of(command);
  try {
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    return po::command_line_parser(words).options(describe(flags)).style(style).run().options;
  } catch (const po::unknown_option& error) {
    std::vector<std::string> names(flags.size());
    std::ranges::transform(flags, names.begin(), [](const Flag& flag) { return "--" + flag.name; });
    throw UsageError("{} has no option {}. {}", command.name, error.get_option_name(),
                     suggest(error.get_option_name(), names));
  } catch (const po::error& error) {
    throw UsageError("{}. See `revdarts {} --help`", error.what(), command.name);
  }
}

}  // namespace

Arguments::Arguments(const Command& command, const std::vector<std::string>& words)
    : command_(&command), words_(words) {
  for (const po::option& option : parse(command, words)) {
    const bool positional = option.position_key >= 0;
    if (positional && (command.operand.empty() || (has(kOperand) && !command.operand.ends_with("...")))) {
      throw UsageError("{0} does not expect \"{1}\". See `revdarts {0} --help`", command.name, option.value.front());
    }
    std::vector<std::string>& values = values_[positional ? kOperand : option.string_key];
    values.insert(values.end(), option.value.begin(), option.value.end());
  }
  for (const Flag& flag : flags_of(command)) {
    if (!has(flag.name)) continue;
    const size_t found = all(flag.name).size();
    const size_t most = value_count(flag);
    const size_t least = most - std::ranges::count(flag.value, '[');
    if (flag.repeats ? found % most != 0 : found < least || found > most) {
      throw UsageError("--{} takes {}{}, but was given {} value{}", flag.name, flag.value, flag.repeats ? "" : " once",
                       found, found == 1 ? "" : "s");
    }
  }
}

const std::vector<std::string>& Arguments::all(const std::string& flag) const {
  if (!has(flag)) throw UsageError("{} needs --{}. For example: {}", command_->name, flag, command_->example);
  return values_.at(flag);
}

const std::vector<std::string>& Arguments::operands() const {
  if (!has(kOperand))
    throw UsageError("{} needs {}. For example: {}", command_->name, command_->operand, command_->example);
  return all(kOperand);
}

int64_t Arguments::count(const std::string& flag, int64_t usual, int64_t most) const {
  const int64_t value = has(flag) ? parse_count(get(flag)) : usual;
  if (value > most) throw UsageError("--{} must be at most {}, not {}", flag, most, value);
  return value;
}

std::optional<std::filesystem::path> Arguments::optional_path(const std::string& flag) const {
  return has(flag) ? std::optional<std::filesystem::path>(get(flag)) : std::nullopt;
}

std::array<std::string, 2> Arguments::encodings() const {
  if (!has("encoding")) return {"UTF-8", "UTF-8"};
  return {all("encoding").front(), all("encoding").back()};
}

Config Arguments::config(Config base) const {
  if (has("config")) {
    for (const std::string& name : all("config")) apply_config(base, name);
  }
  if (has("set")) {
    for (const std::string& assignment : all("set")) {
      const auto [path, value] = split_assignment(assignment, "set");
      set_path(base, path, value);
    }
  }
  for (const Flag& flag : flags_of(*command_)) {
    if (!has(flag.name)) continue;
    for (const std::string& path : flag.settings) set_path(base, path, flag.value.empty() ? "true" : get(flag.name));
  }
  if (has("parameters")) base.mutable_retrain()->set_parameters(parse_count(get("parameters")));
  if (has("max-parameters") && has("max-latency")) throw UsageError("give --max-parameters or --max-latency, not both");
  Limit& budget = *base.mutable_search()->mutable_budget();
  if (has("max-parameters")) budget.set_parameters(parse_count(get("max-parameters")));
  if (has("max-latency")) budget.set_milliseconds(parse_milliseconds(get("max-latency")));
  ranks::share_machine(*base.mutable_compute());
  check_config(base);
  kernels::use_threads(base.compute());
  return base;
}

Config Arguments::config() const { return config(default_config()); }

double Arguments::max_seconds() const {
  return has("max-time") ? parse_seconds(get("max-time")) : std::numeric_limits<double>::infinity();
}

std::string help_text(const Command& command) {
  std::ostringstream text;
  text << fmt::format("usage: revdarts {} {}{}[options]\n\n{}.\n\n  {}\n\n", command.name, command.operand,
                      command.operand.empty() ? "" : " ", command.summary, command.example)
       << describe(flags_of(command));
  return text.str();
}

std::pair<std::string, std::string> split_assignment(const std::string& text, std::string_view flag) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) throw UsageError("--{} takes PATH=VALUE, not \"{}\"", flag, text);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace revdarts
