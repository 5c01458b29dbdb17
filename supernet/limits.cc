#include "supernet/limits.h"

#include <algorithm>

namespace revdarts {
namespace {

// No setting allows more. With these, no product of sizes overflows.
constexpr int kWidest = 1 << 16;
constexpr int kWidestInside = 1 << 22;
constexpr int kLongest = 1 << 24;

bool within(double value, double least, double most) { return value >= least && value <= most; }

bool is_buildable(const ModelSpec::Node& node) {
  const auto is_family = [&](int family) { return within(family, 0, node.op_size() - 1); };
  return node.op_size() > 0 && within(node.heads(), 1, kWidest) && within(node.inner_width(), 1, kWidestInside) &&
         node.inner_width() % node.heads() == 0 && within(node.ffn_width(), 1, kWidestInside) &&
         (node.family().empty() ||
          (node.family_size() == node.op_size() && std::ranges::all_of(node.family(), is_family))) &&
         within(node.reach(), 0, kLongest) && within(node.scale(), 0, 1e6);
}

bool is_buildable(const ModelSpec& spec, const ModelSpec::Stack& stack) {
  return (spec.two_stream() ? stack.splits() == 2 : stack.splits() > 0 && spec.width() % stack.splits() == 0) &&
         std::ranges::all_of(stack.node(), [](const ModelSpec::Node& node) { return is_buildable(node); });
}

bool long_parts_fit(const ModelSpec& spec) {
  const auto is_factor = [](int factor) { return within(factor, 2, 1 << 14) && factor % 2 == 0; };
  const ModelSpec::Hashing& hashing = spec.hashing();
  const ModelSpec::Axial& axial = spec.axial();
  return within(spec.chunk(), 1, kLongest) && within(spec.ffn_chunk(), 1, kLongest) &&
         within(hashing.rounds(), 1, 64) && hashing.bucket_factor_size() <= 2 &&
         std::ranges::all_of(hashing.bucket_factor(), is_factor) &&
         (!spec.has_axial() ||
          (within(axial.rows(), 1, kLongest) && within(axial.columns(), 1, kLongest) && spec.embedding() > 1));
}

bool is_buildable(const ModelSpec& spec) {
  const bool storage_fits = std::ranges::all_of(spec.storage(), [](const ModelSpec::Storage& of) {
    return (of.bits() == 32 || of.bits() == 8 || of.bits() == 4) && within(of.sparsity(), 0, 1);
  });
  const auto& exits = spec.exits().after();
  const bool exits_fit = exits.empty() || (spec.has_encoder() && exits[0] > 0 && std::ranges::is_sorted(exits) &&
                                           *exits.rbegin() < spec.decoder().node_size());
  return within(spec.width(), 1, kWidest) && within(spec.embedding(), 1, kWidest) && within(spec.rank(), 0, kWidest) &&
         long_parts_fit(spec) && storage_fits && exits_fit &&
         (!spec.has_encoder() || is_buildable(spec, spec.encoder())) && is_buildable(spec, spec.decoder());
}

}  // namespace

bool is_within_limits(const ModelDescription& description) {
  return is_buildable(description.spec()) && description.step() >= 0 &&
         within(description.length_ratio(), 0, kLongest) && within(description.training_length(), 0, 2 * kLongest);
}

}  // namespace revdarts
