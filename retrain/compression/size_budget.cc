#include "retrain/compression/size_budget.h"

#include <ATen/TensorOperators.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>

#include "retrain/compression/surgery.h"
#include "supernet/operations/registry.h"
#include "supernet/spec.h"
#include "supernet/weight_coding.h"
#include "support/progress.h"

namespace revdarts {
namespace {

// The step in the description changes, and HDF5 hands out space in blocks.
constexpr int64_t kSpareBytes = 4096;

struct Storage {
  int bits;
  double sparsity;
};
constexpr std::array<Storage, 7> kStorages = {{{32, 0}, {8, 0}, {8, 0.5}, {4, 0}, {4, 0.5}, {4, 0.75}, {4, 0.9}}};

using Edit = std::function<void(Draft&)>;

struct Option {
  size_t shape;
  size_t storage;
  int64_t bytes;
  double loss = 0;
};

struct Part {
  std::string prefix;
  std::vector<Edit> shapes{[](Draft& /*draft*/) {}};
  std::vector<Option> options;

  // Exits may have tables of their own, whose rank follows the embedding's.
  bool holds(const std::string& name) const {
    return name.starts_with(prefix) || (prefix == "embedding." && is_table(name));
  }

  void store(Draft& draft, Storage storage) const {
    for (auto& [name, weight] : draft.weights()) {
      if (!holds(name)) continue;
      weight.bits = std::min(weight.bits, storage.bits);
      weight.sparsity = std::max(weight.sparsity, storage.sparsity);
    }
  }

  int64_t bytes_in(const Draft& draft) const {
    const Model model(draft.card().description.spec(), {});
    int64_t sum = 0;
    for (const Parameter& parameter : model.weights().all()) sum += holds(parameter.name) ? stored_bytes(parameter) : 0;
    return sum;
  }
};

Part node_part(const Draft& draft, const NodeGroup& group, const Sensitivity& sensitivity) {
  Part part{group.prefix};
  if (const auto found = sensitivity.units.find(group.prefix); found != sensitivity.units.end()) {
    const Tensor half = std::get<0>(std::get<1>(found->second.topk((found->second.numel() + 1) / 2)).sort());
    const std::vector kept(half.const_data_ptr<int64_t>(), half.const_data_ptr<int64_t>() + half.numel());
    part.shapes.emplace_back([=](Draft& own) { keep_units(own, group, kept); });
  }
  // Each cross-attention may look spare alone, while the decoder needs one.
  if (!reads_memory(stack_of(draft.spec(), group.decoder).node(group.nodes.front()).op(0))) {
    part.shapes.emplace_back([=](Draft& own) { remove_nodes(own, group); });
  }
  return part;
}

std::vector<Part> parts_of(const Draft& draft, const Corpus& corpus, const Probe& probe) {
  std::vector<Part> parts{{"embedding."}};
  const auto full_rank = static_cast<int>(std::ranges::min(draft.weights().at(kTableName).value.sizes()));
  for (const int rank : {full_rank / 2, full_rank / 4}) {
    if (rank > 0) parts[0].shapes.emplace_back([rank, &corpus](Draft& own) { lower_rank(own, rank, corpus); });
  }
  const Sensitivity sensitivity = probe.sensitivity(draft);
  for (const NodeGroup& group : draft.node_groups()) parts.push_back(node_part(draft, group, sensitivity));
  for (Part& part : parts) {
    for (size_t shape = 0; shape < part.shapes.size(); ++shape) {
      Draft shaped = draft;
      part.shapes[shape](shaped);
      for (size_t storage = 0; storage < kStorages.size(); ++storage) {
        Draft stored = shaped;
        part.store(stored, kStorages.at(storage));
        part.options.push_back({shape, storage, part.bytes_in(stored)});
      }
    }
  }
  return parts;
}

void measure_losses(Part& part, const Draft& draft, const Probe& probe, double base) {
  // A change that seems to help is luck.
  const auto rise = [&](const Edit& edit) {
    Draft changed = draft;
    edit(changed);
    return std::max(0.0, probe.loss(changed) - base);
  };
  std::vector<double> of_shapes{0};
  std::vector<double> of_storages{0};
  for (size_t i = 1; i < part.shapes.size(); ++i) of_shapes.push_back(rise(part.shapes[i]));
  for (size_t i = 1; i < kStorages.size(); ++i)
    of_storages.push_back(rise([&](Draft& own) { part.store(own, kStorages.at(i)); }));
  for (Option& option : part.options) option.loss = of_shapes[option.shape] + of_storages[option.storage];
}

Draft with(Draft draft, const std::vector<Part>& parts, const std::vector<Option>& chosen) {
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i].shapes[chosen[i].shape](draft);
    parts[i].store(draft, kStorages.at(chosen[i].storage));
  }
  return draft;
}

// Takes the step that loses least for each byte that it saves and that is still needed. Returns the bytes saved.
int64_t step_down(const std::vector<Part>& parts, std::vector<Option>& chosen, int64_t needed) {
  double least = std::numeric_limits<double>::infinity();
  Option* from = nullptr;
  const Option* to = nullptr;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Option& option : parts[i].options) {
      const int64_t saved = std::min(needed, chosen[i].bytes - option.bytes);
      if (saved <= 0 || (option.loss - chosen[i].loss) / static_cast<double>(saved) >= least) continue;
      least = (option.loss - chosen[i].loss) / static_cast<double>(saved);
      from = &chosen[i];
      to = &option;
    }
  }
  return from == nullptr ? 0 : std::exchange(*from, *to).bytes - to->bytes;
}

// Takes the step back that fits in `room` and wins most, or else is largest. Returns whether there was one.
bool step_up(const std::vector<Part>& parts, std::vector<Option>& chosen, int64_t room) {
  std::pair<double, int64_t> most{0, 0};
  Option* from = nullptr;
  const Option* to = nullptr;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Option& option : parts[i].options) {
      const std::pair step(chosen[i].loss - option.loss, option.bytes - chosen[i].bytes);
      if (step.second <= 0 || step.second > room || step <= most) continue;
      most = step;
      from = &chosen[i];
      to = &option;
    }
  }
  if (from != nullptr) *from = *to;
  return from != nullptr;
}

}  // namespace

int64_t file_bytes(const Draft& draft) {
  const StoredModel stored = draft.build({});
  for (const Parameter& parameter : stored.model->weights().all()) {
    parameter.value.fill_(1).view(-1).narrow(0, 0, parameter.pruned_count()).zero_();
  }
  return hdf5_bytes(kModelFormat, [&](Hdf5Writer& file) { write_model(file, stored.card, *stored.model); }) +
         kSpareBytes;
}

bool fit_to_size(Draft& draft, int64_t bytes, const Corpus& corpus, const Probe& probe) {
  if (file_bytes(draft) <= bytes) return false;
  std::vector<Part> parts = parts_of(draft, corpus, probe);
  std::vector<Option> chosen(parts.size());
  std::ranges::transform(parts, chosen.begin(),
                         [](const Part& part) { return std::ranges::min(part.options, {}, &Option::bytes); });
  const Draft smallest = with(draft, parts, chosen);
  if (const int64_t least = file_bytes(smallest); least > bytes) {
    // Rounded well up: the file holds its settings, and so a few bytes that depend on the size that is asked for.
    throw UsageError(
        "no file of {} bytes can hold this model: the smallest that can be reached is {}KB. --layers and "
        "--vocabulary-size go further",
        bytes, (least + 1100) / 1000);
  }

  Progress progress("compress", 0, std::ssize(parts));
  const double base = probe.loss(draft);
  for (size_t i = 0; i < parts.size(); ++i) {
    measure_losses(parts[i], draft, probe, base);
    chosen[i] = parts[i].options.front();
    progress.update(static_cast<int64_t>(i) + 1, "measuring the parts");
  }
  // Scales and masks bring entries of their own into the file, so its size is measured again until it fits.
  const auto room = [&](const std::vector<Option>& options) { return bytes - file_bytes(with(draft, parts, options)); };
  for (int64_t excess = 0; (excess = -room(chosen)) > 0;) {
    while (excess > 0) {
      const int64_t saved = step_down(parts, chosen, excess);
      if (saved == 0) {
        draft = smallest;
        return true;
      }
      excess -= saved;
    }
  }
  // The last step may have saved far more than was needed.
  for (std::vector larger = chosen; step_up(parts, larger, room(chosen)) && room(larger) >= 0;) chosen = larger;
  draft = with(draft, parts, chosen);
  return std::ranges::any_of(chosen, [](const Option& option) { return option.shape > 0 || option.storage > 1; });
}

}  // namespace revdarts
