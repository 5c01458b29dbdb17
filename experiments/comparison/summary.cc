#include "experiments/comparison/summary.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/choices.h"

namespace revdarts {
namespace {

constexpr int kBootstrapSamples = 2000;

using Figure = std::function<double(const TrialResult&)>;
using Row = std::vector<std::string>;

Figure figure_of(const NamedMetric& metric) {
  return [&metric](const TrialResult& trial) { return metric.score(total(trial.lines)); };
}

// What is reported of every trial, beside its scores.
struct Column {
  const char* key;
  const char* title;
  Figure figure;
  int decimals;
};

const std::vector<Column>& columns() {
  static const std::vector<Column> all = {
      {"parameters", "parameters", &TrialResult::parameters, 0},
      {"non_embedding_parameters", "non-embedding", &TrialResult::body_parameters, 0},
      {"width", "width", &TrialResult::width, 0},
      {"steps", "steps", &TrialResult::steps, 0},
      {"hours", "hours", &TrialResult::hours, 3},
      {"valid_loss", "validation loss", &TrialResult::valid_loss, 4}};
  return all;
}

double mean(const ArmResults& arm, const Figure& figure) {
  double sum = 0;
  for (const TrialResult& trial : arm.trials) sum += figure(trial);
  return sum / static_cast<double>(arm.trials.size());
}

std::string fixed(double value, int decimals) { return fmt::format("{:.{}f}", value, decimals); }

// The sample's standard deviation, or nothing for one trial.
std::string deviation(const ArmResults& arm, const Figure& figure, int decimals) {
  const auto count = static_cast<double>(arm.trials.size());
  if (count == 1) return "";
  const double centre = mean(arm, figure);
  const double squares = mean(arm, [&](const TrialResult& trial) { return std::pow(figure(trial) - centre, 2); });
  return fixed(std::sqrt(squares * count / (count - 1)), decimals);
}

RunCounts counts_of(const ArmResults& arm) {
  RunCounts counts(arm.trials.size());
  std::ranges::transform(arm.trials, counts.begin(), &TrialResult::lines);
  return counts;
}

}  // namespace

const std::vector<NamedMetric>& metrics_for(bool text) {
  static const std::vector<NamedMetric> of_translations = {{"bleu", "BLEU", &ScoreCounts::bleu},
                                                           {"chrf", "chrF", &ScoreCounts::chrf},
                                                           {"exact", "exact", &ScoreCounts::exact}};
  static const std::vector<NamedMetric> of_text = {
      {"bits_per_character", "bits per character", &ScoreCounts::bits_per_character, 3, true},
      {"perplexity", "perplexity", &ScoreCounts::perplexity, 3, true}};
  return text ? of_text : of_translations;
}

const NamedMetric& find_metric(std::string_view key, bool of_text) {
  const std::vector<NamedMetric>& metrics = metrics_for(of_text);
  const auto found = std::ranges::find(metrics, key, &NamedMetric::key);
  if (found != metrics.end()) return *found;
  std::vector<std::string> keys(metrics.size());
  std::ranges::transform(metrics, keys.begin(), &NamedMetric::key);
  throw UsageError("unknown metric \"{}\". {}", key, suggest(key, keys));
}

Summary::Summary(std::vector<ArmResults> arms, const NamedMetric& tested, std::string corpus, std::string split)
    : arms_(std::move(arms)), tested_(&tested), corpus_(std::move(corpus)), split_(std::move(split)) {
  const ArmResults& first = arms_.front();
  for (const ArmResults& arm : arms_) {
    p_values_.push_back(
        &arm == &first ? 1 : paired_bootstrap(counts_of(first), counts_of(arm), tested.score, kBootstrapSamples, {}));
  }
}

Table Summary::for_reading() const {
  Table table{.rows = {{"genotype"}}, .note = note()};
  for (const Column& column : columns()) table.rows[0].emplace_back(column.title);
  for (const NamedMetric& metric : metrics()) table.rows[0].push_back(metric.title);
  table.rows[0].insert(table.rows[0].end(), {"difference", "p"});
  for (size_t i = 0; i < arms_.size(); ++i) {
    Row row = {arms_[i].arm->label()};
    for (const Column& column : columns()) row.push_back(fixed(mean(arms_[i], column.figure), column.decimals));
    for (const NamedMetric& metric : metrics()) {
      const std::string spread = deviation(arms_[i], figure_of(metric), metric.decimals);
      row.push_back(fixed(mean(arms_[i], figure_of(metric)), metric.decimals) + (spread.empty() ? "" : " ± " + spread));
    }
    row.push_back(i == 0 ? "" : fmt::format("{:+.{}f}", difference(arms_[i]), tested_->decimals));
    row.push_back(i == 0 ? "" : fixed(p_values_[i], 4));
    table.rows.push_back(row);
  }
  return table;
}

Table Summary::for_programs() const {
  Table table{.rows = {{"genotype", "variant", "corpus", "split", "signature", "tested", "seeds"}}, .text_columns = 6};
  for (const Column& column : columns()) table.rows[0].emplace_back(column.key);
  for (const NamedMetric& metric : metrics())
    table.rows[0].insert(table.rows[0].end(), {metric.key, metric.key + "_sd"});
  table.rows[0].insert(table.rows[0].end(), {"difference", "p"});
  for (size_t i = 0; i < arms_.size(); ++i) {
    const Arm& arm = *arms_[i].arm;
    Row row = {arm.genotype,
               arm.variant,
               corpus_,
               split_,
               tested_->of_text ? "" : bleu_signature(arm.config.scoring()),
               tested_->key,
               std::to_string(arms_[i].trials.size())};
    for (const Column& column : columns()) row.push_back(fixed(mean(arms_[i], column.figure), column.decimals));
    for (const NamedMetric& metric : metrics()) {
      row.insert(row.end(), {fixed(mean(arms_[i], figure_of(metric)), 4), deviation(arms_[i], figure_of(metric), 4)});
    }
    row.push_back(i == 0 ? "" : fixed(difference(arms_[i]), 4));
    row.push_back(i == 0 ? "" : fixed(p_values_[i], 4));
    table.rows.push_back(row);
  }
  return table;
}

Table Summary::of_each_trial() const {
  Table table{.rows = {{"genotype", "variant", "folder", "seed"}}, .text_columns = 3};
  for (const Column& column : columns()) table.rows[0].emplace_back(column.key);
  for (const NamedMetric& metric : metrics()) table.rows[0].push_back(metric.key);
  for (const auto& [arm, trials] : arms_) {
    for (const TrialResult& trial : trials) {
      Row row = {arm->genotype, arm->variant, arm->folder_name(), std::to_string(trial.seed)};
      for (const Column& column : columns()) row.push_back(fixed(column.figure(trial), column.decimals));
      for (const NamedMetric& metric : metrics()) row.push_back(fixed(figure_of(metric)(trial), 4));
      table.rows.push_back(row);
    }
  }
  return table;
}

double Summary::difference(const ArmResults& arm) const {
  return mean(arm, figure_of(*tested_)) - mean(arms_.front(), figure_of(*tested_));
}

std::string Summary::note() const {
  const auto& [arm, trials] = arms_.front();
  const std::string over =
      trials.size() == 1 ? "One seed" : fmt::format("Means of {} seeds, with standard deviations", trials.size());
  std::string note = fmt::format(
      "{}, on the {} {} {} of corpus {}. The difference is in {}, from the first row; p is from a paired bootstrap "
      "over {} and seeds",
      over, trials.front().lines.size(), split_, tested_->of_text ? "windows" : "pairs", corpus_, tested_->title,
      tested_->of_text ? "windows" : "sentences");
  if (tested_->of_text) return note;
  return fmt::format("{}. First row: beam {}, BLEU {}, chrF {}", note, arm->config.decoding().beam(),
                     bleu_signature(arm->config.scoring()), chrf_signature(arm->config.scoring()));
}

}  // namespace revdarts
