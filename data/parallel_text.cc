#include "data/parallel_text.h"

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <utility>
#include <vector>

#include "support/error.h"
#include "support/line_reader.h"
#include "support/unicode.h"

namespace revdarts {
namespace {

using Block = std::vector<TextPair>;

constexpr size_t kBlockPairs = 1024;
constexpr size_t kBlockBytes = size_t{1} << 20;

LineReader open_side(const std::filesystem::path& path, const std::string& encoding) {
  if (std::filesystem::is_other(path)) {
    throw Error("{} is a pipe or a device, but a corpus is read more than once. Save it as a file", path.string());
  }
  return LineReader(path, {encoding});
}

class BlockReader {
 public:
  explicit BlockReader(const ParallelText& text)
      : text_(text),
        source_(open_side(text.source, text.encodings[0])),
        target_(open_side(text.target, text.encodings[1])) {}

  Block next() {
    Block block;
    for (size_t bytes = 0; block.size() < kBlockPairs && bytes < kBlockBytes;) {
      auto source = source_.next_sentence();
      auto target = target_.next_sentence();
      if (!source || !target) {
        check_equal_length(source ? source_ : target_, source.value_or(target.value_or("")));
        break;
      }
      bytes += source->size() + target->size();
      block.push_back({source_.lines_read(), std::move(*source), std::move(*target)});
    }
    return block;
  }

 private:
  // Editors leave blank lines at the end of a file; they shift no pair.
  void check_equal_length(LineReader& longer, const std::string& extra_line) {
    bool only_blank = normalize(extra_line).empty();
    while (const auto line = longer.next()) only_blank = only_blank && normalize(*line).empty();
    if (only_blank) return;
    throw Error("{} has {} lines, but {} has {}. Line n of one must translate line n of the other",
                text_.source.string(), source_.lines_read(), text_.target.string(), target_.lines_read());
  }

  ParallelText text_;
  LineReader source_;
  LineReader target_;
};

}  // namespace

void for_each_pair(const ParallelText& text, const Vocabulary* vocabulary,
                   const std::function<void(TextPair&)>& visit) {
  BlockReader reader(text);
  const auto read = [&](tbb::flow_control& flow) {
    Block block = reader.next();
    if (block.empty()) flow.stop();
    return block;
  };
  const auto convert = [&](Block block) {
    for (TextPair& pair : block) {
      pair.source = normalize_source(pair.source);
      pair.target = normalize(pair.target);
      if (vocabulary == nullptr) continue;
      pair.source_tokens = vocabulary->encode(Side::kSource, pair.source);
      pair.target_tokens = vocabulary->encode(Side::kTarget, pair.target);
    }
    return block;
  };
  const auto deliver = [&](Block block) {
    for (TextPair& pair : block) visit(pair);
  };
  tbb::parallel_pipeline(size_t{4} * tbb::this_task_arena::max_concurrency(),
                         tbb::make_filter<void, Block>(tbb::filter_mode::serial_in_order, read) &
                             tbb::make_filter<Block, Block>(tbb::filter_mode::parallel, convert) &
                             tbb::make_filter<Block, void>(tbb::filter_mode::serial_in_order, deliver));
}

}  // namespace revdarts
