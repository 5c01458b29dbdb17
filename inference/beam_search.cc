#include "inference/beam_search.h"

#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>

#include "inference/halting.h"

namespace revdarts {
namespace {

// The search for one sentence. It ends when as many hypotheses have finished as the beam is wide.
class Beam {
 public:
  Beam(const DecodingSettings& settings, int64_t max_length)
      : width_(settings.beam()),
        length_penalty_(settings.length_penalty()),
        min_length_(std::min<int64_t>(settings.min_length(), max_length)),
        max_length_(max_length) {}

  int64_t live() const { return std::ssize(tree_) - first_live_; }

  // The live hypotheses are the rows from `first_row` on. Appends the next ones' rows and latest tokens.
  void advance(const NextTokens& next, const std::vector<int>& exits, int64_t first_row, std::vector<int64_t>& rows,
               std::vector<int64_t>& tokens) {
    const int64_t first = first_live_;
    rank_extensions(next, exits, first_row);
    first_live_ = std::ssize(tree_);
    for (int64_t rank = 0; rank < std::min(width_, std::ssize(ranked_)); ++rank) {
      if (ranked_[rank].token == kEnd) finish(ranked_[rank]);
    }
    for (const Link& link : ranked_) {
      if (std::ssize(finished_) >= width_ || live() == width_) break;
      if (link.token == kEnd) continue;
      tree_.push_back(link);
      rows.push_back(first_row + link.parent - first);
      tokens.push_back(link.token);
    }
    ++length_;
  }

  Hypotheses take_best() {
    std::ranges::stable_sort(finished_, std::greater(), &Hypothesis::score);
    finished_.resize(std::min(width_, std::ssize(finished_)));
    return std::move(finished_);
  }

 private:
  // A hypothesis, as another with one more token.
  struct Link {
    double score = 0;
    int64_t parent = 0;
    Token token = kBegin;
    int exit = 0;
  };

  // At most half of the best `2 * width` end, so the rest fill the beam.
  void rank_extensions(const NextTokens& next, const std::vector<int>& exits, int64_t first_row) {
    ranked_.clear();
    for (int64_t i = first_live_, row = first_row; i < std::ssize(tree_); ++i, ++row) {
      if (length_ >= min_length_) ranked_.push_back({tree_[i].score + next.end_score(row), i, kEnd, exits[row]});
      if (length_ >= max_length_) continue;
      for (const auto [score, token] : next.text(row))
        ranked_.push_back({tree_[i].score + score, i, token, exits[row]});
    }
    const int64_t needed = std::min(2 * width_, std::ssize(ranked_));
    std::ranges::partial_sort(ranked_, ranked_.begin() + needed, {},
                              [](const Link& link) { return std::tuple(-link.score, link.parent, link.token); });
    ranked_.resize(needed);
  }

  void finish(const Link& end) {
    Hypothesis hypothesis{Tokens(length_), std::vector(length_ + 1, end.exit),
                          end.score / std::pow(length_ + 1, length_penalty_)};
    for (int64_t time = length_ - 1, link = end.parent; time >= 0; --time, link = tree_[link].parent) {
      hypothesis.tokens[time] = tree_[link].token;
      hypothesis.exits[time] = tree_[link].exit;
    }
    finished_.push_back(std::move(hypothesis));
  }

  int64_t width_;
  double length_penalty_;
  int64_t min_length_;
  int64_t max_length_;
  int64_t length_ = 0;
  std::vector<Link> tree_{1};  // the live ones are the last
  int64_t first_live_ = 0;
  std::vector<Link> ranked_;
  Hypotheses finished_;
};

}  // namespace

std::vector<Hypotheses> beam_search(const Model& model, const BeamRequest& request) {
  const int64_t width = request.settings.beam();
  std::vector<Beam> beams;
  beams.reserve(request.max_lengths.size());
  for (const int64_t max_length : request.max_lengths) beams.emplace_back(request.settings, max_length);

  // A translation is seldom half as long again as its source.
  AdaptiveDecoding decoding(model, request.source, request.halting, width * request.source.tokens.numel() * 3 / 2);
  NextTokens next(model, width, request.shortlist);
  std::vector<int64_t> latest(beams.size(), kBegin);
  while (!latest.empty()) {
    const std::vector<int> exits =
        decoding.step(at::tensor(std::exchange(latest, {}), request.source.tokens.options()), next);
    std::vector<int64_t> kept;
    int64_t row = 0;
    for (Beam& beam : beams) {
      if (beam.live() > 0) beam.advance(next, exits, std::exchange(row, row + beam.live()), kept, latest);
    }
    decoding.select(kept);
  }

  std::vector<Hypotheses> translations(beams.size());
  std::ranges::transform(beams, translations.begin(), &Beam::take_best);
  return translations;
}

}  // namespace revdarts
