#include "supernet/batch.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/full.h>

#include <algorithm>

namespace revdarts {
namespace {

// `mark` is kBegin, which goes before each sentence, or kEnd, which goes after.
Tensor pad(const Sentences& sentences, std::span<const int64_t> indices, Token mark) {
  int64_t time = 0;
  for (const int64_t index : indices) time = std::max(time, sentences.length(index) + 1);
  Tensor padded = at::full({std::ssize(indices), time}, kPadding, at::kLong);
  auto* row = padded.data_ptr<int64_t>();
  for (const int64_t index : indices) {
    std::ranges::copy(sentences[index], mark == kBegin ? row + 1 : row);
    row[mark == kBegin ? 0 : sentences.length(index)] = mark;
    row += time;
  }
  return padded;
}

Tensor send(const Tensor& tokens, const at::Device& device) {
  return tokens.to(device, at::kLong, /*non_blocking=*/true);
}

}  // namespace

Batch Batch::slice(int64_t first, int64_t count) const {
  const auto rows = [&](const Tensor& tensor) {
    return tensor.defined() ? tensor.slice(0, first, first + count) : tensor;
  };
  return {{rows(source.tokens), rows(source.lengths)}, rows(target_input), rows(target_output), target_tokens};
}

SourceBatch make_source_batch(const Sentences& sources, std::span<const int64_t> indices, const at::Device& device) {
  const Tensor tokens = pad(sources, indices, kEnd);
  return {send(tokens, device), send((tokens != kPadding).sum(1), device)};
}

Batch make_batch(const Pairs& pairs, std::span<const int64_t> indices, const at::Device& device) {
  Tensor input = pad(pairs.target, indices, kBegin);
  Tensor output = pad(pairs.target, indices, kEnd);
  if (pairs.is_text()) {
    output = input.slice(1, 1).contiguous();
    input = input.slice(1, 0, -1).contiguous();
  }
  return {pairs.is_text() ? SourceBatch() : make_source_batch(pairs.source, indices, device), send(input, device),
          send(output, device), (output != kPadding).sum().item<int64_t>()};
}

}  // namespace revdarts
