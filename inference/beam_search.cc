#include "inference/beam_search.h"

#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>

#include "support/error.h"

namespace revdarts {
namespace {

struct Hypothesis {
  Tokens tokens;
  double score = 0;
};

// A hypothesis with one more token.
struct Extension {
  double score;
  int64_t hypothesis;
  Token token;
};

// For each row of one step: the log-probabilities of the end mark and of the likeliest text tokens.
class Choices {
 public:
  Choices(const Tensor& logits, int64_t beam) {
    const Tensor log_probabilities = logits.log_softmax(-1);
    const Tensor text = log_probabilities.slice(1, kFirstTextToken);
    const auto [scores, tokens] = text.topk(std::min(beam, text.size(1)), 1);
    scores_ = scores.to(at::kCPU, at::kDouble);
    tokens_ = tokens.to(at::kCPU);
    end_scores_ = log_probabilities.select(1, kEnd).to(at::kCPU, at::kDouble);
    if (end_scores_.isnan().any().item<bool>()) throw Error("the model gives scores that are not numbers");
  }

  int64_t text_count() const { return scores_.size(1); }
  double end_score(int64_t row) const { return end_scores_.accessor<double, 1>()[row]; }
  double score(int64_t row, int64_t rank) const { return scores_.accessor<double, 2>()[row][rank]; }
  Token token(int64_t row, int64_t rank) const {
    return static_cast<Token>(tokens_.accessor<int64_t, 2>()[row][rank]) + kFirstTextToken;
  }

 private:
  Tensor scores_;
  Tensor tokens_;
  Tensor end_scores_;
};

// The search for one sentence. It ends when as many hypotheses have finished as the beam is wide.
class Beam {
 public:
  Beam(const DecodingSettings& settings, int64_t max_length)
      : width_(settings.beam()),
        length_penalty_(settings.length_penalty()),
        min_length_(std::min<int64_t>(settings.min_length(), max_length)),
        max_length_(max_length) {}

  const std::vector<Hypothesis>& live() const { return live_; }
  const Tokens& best() const { return best_.tokens; }

  // The live hypotheses are the rows from `first_row` on. Appends the rows that the next ones continue to `kept`.
  void advance(const Choices& choices, int64_t first_row, std::vector<int64_t>& kept) {
    const std::vector<Extension> ranked = extensions(choices, first_row);
    for (int64_t rank = 0; rank < std::min(width_, std::ssize(ranked)); ++rank) {
      if (ranked[rank].token == kEnd) finish(ranked[rank]);
    }
    std::vector<Hypothesis> next;
    for (const Extension& extension : ranked) {
      if (finished_ >= width_ || std::ssize(next) == width_) break;
      if (extension.token == kEnd) continue;
      next.push_back({live_[extension.hypothesis].tokens, extension.score});
      next.back().tokens.push_back(extension.token);
      kept.push_back(first_row + extension.hypothesis);
    }
    live_ = std::move(next);
  }

 private:
  std::vector<Extension> extensions(const Choices& choices, int64_t first_row) const {
    std::vector<Extension> all;
    for (int64_t i = 0; i < std::ssize(live_); ++i) {
      const auto& [tokens, score] = live_[i];
      if (std::ssize(tokens) >= min_length_) all.push_back({score + choices.end_score(first_row + i), i, kEnd});
      if (std::ssize(tokens) >= max_length_) continue;
      for (int64_t rank = 0; rank < choices.text_count(); ++rank) {
        all.push_back({score + choices.score(first_row + i, rank), i, choices.token(first_row + i, rank)});
      }
    }
    std::ranges::stable_sort(all, std::greater(), &Extension::score);
    return all;
  }

  void finish(const Extension& extension) {
    const Tokens& tokens = live_[extension.hypothesis].tokens;
    const double score = extension.score / std::pow(tokens.size() + 1, length_penalty_);
    if (finished_++ == 0 || score > best_.score) best_ = {tokens, score};
  }

  int64_t width_;
  double length_penalty_;
  int64_t min_length_;
  int64_t max_length_;
  std::vector<Hypothesis> live_{1};
  Hypothesis best_;
  int64_t finished_ = 0;
};

}  // namespace

std::vector<Tokens> beam_search(const Model& model, const SourceBatch& source, const std::vector<int64_t>& max_lengths,
                                const DecodingSettings& settings) {
  std::vector<Beam> beams;
  beams.reserve(max_lengths.size());
  for (const int64_t max_length : max_lengths) beams.emplace_back(settings, max_length);

  DecoderState state = model.start_decoding(source);
  std::vector<int64_t> latest(beams.size(), kBegin);
  while (!latest.empty()) {
    const Choices choices(model.decode(at::tensor(latest, source.tokens.options()), state), settings.beam());
    latest.clear();
    std::vector<int64_t> kept;
    int64_t row = 0;
    for (Beam& beam : beams) {
      beam.advance(choices, std::exchange(row, row + std::ssize(beam.live())), kept);
      for (const Hypothesis& hypothesis : beam.live()) latest.push_back(hypothesis.tokens.back());
    }
    state.select(kept);
  }

  std::vector<Tokens> translations(beams.size());
  std::ranges::transform(beams, translations.begin(), &Beam::best);
  return translations;
}

}  // namespace revdarts
