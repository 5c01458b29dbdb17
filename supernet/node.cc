#include "supernet/node.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>

#include "supernet/operations/registry.h"

namespace revdarts {

Node::Node(const ModelSpec::Node& spec, Architecture::Norm norm, const Site& site, const Mixture* mixture)
    : path_(site.scope.path()), width_(site.width), ffn_chunk_(site.ffn_chunk), mixture_(mixture) {
  for (const std::string& name : spec.op()) {
    Site own = site;
    own.scope = site.scope / name;
    candidates_.push_back(make_operation(name, own));
  }
  find_running();
  if (running_.empty()) return;
  if (norm == Architecture::PRE) {
    pre_norm_.emplace(site.scope / "norm", width_);
  } else if (mixture_ == nullptr && candidates_.front()->parts().takes_post_norm) {
    post_norm_.emplace(site.scope / "norm", width_);
  }
  lay_out(site.scope);
}

void Node::find_running() {
  running_.clear();
  for (size_t i = 0; i < candidates_.size(); ++i) {
    const bool live = mixture_ == nullptr || mixture_->live()[i];
    if (live && candidates_[i]->parts().core_width > 0) running_.push_back({candidates_[i].get(), i});
  }
}

bool Node::runs_in_chunks(int64_t time) const {
  return merged_ && time > ffn_chunk_ &&
         std::ranges::all_of(running_, &Operation::is_position_wise, &Candidate::operation);
}

void Node::lay_out(const Scope& scope) {
  merged_.reset();
  separate_.reset();
  if (!path_.tuned || running_.empty()) return;
  if (pre_norm_) {
    merged_.emplace(scope, running_, mixture_, width_);
  } else {
    separate_.emplace(scope, running_, mixture_, post_norm_ ? &*post_norm_ : nullptr, width_);
  }
}

void Node::follow_mixture() {
  find_running();
  // The model's inventory goes on counting the layout with all candidates, which is the largest.
  Inventory uncounted{path_};
  lay_out({&uncounted});
}

reversible::Update Node::run(const kernels::Pool& input, const Context& context, const kernels::Dropout& dropout,
                             std::span<Cache> caches) const {
  if (merged_ && pre_norm_) {
    const Norm* norm = &*pre_norm_;
    const Tensor x = norm->forward(input);
    auto [mixed, fill] = runs_in_chunks(x.size(1)) ? merged_->forward_in_chunks(x, context, ffn_chunk_)
                                                   : MergedCandidates::Deferred{merged_->forward(x, context, caches)};
    return {.value = mixed.value,
            .dropout = dropout,
            .backward =
                [this, norm, input, dropout, backward = std::move(mixed.backward)](const Tensor& gradient,
                                                                                   const std::vector<Tensor>& sums) {
                  norm->backward(input, backward(kernels::apply_dropout(path_, gradient, dropout, path_.compute())),
                                 sums);
                },
            .fill = std::move(fill)};
  }
  if (separate_) {
    const Traced g = separate_->forward(kernels::plain::pool(input), context, dropout, caches);
    return {.value = g.value,
            .backward = [input, backward = g.backward](const Tensor& gradient, const std::vector<Tensor>& sums) {
              kernels::plain::pool_backward(input, backward(gradient), sums);
            }};
  }
  if (running_.empty()) return {};
  return run_plain([&](const Tensor& pooled, const Context& own) { return plain_g(pooled, own, dropout, caches); },
                   input, context);
}

void Node::note(const kernels::Pool& input, const Context& context, std::span<Cache> caches) const {
  if (std::ranges::none_of(running_, [](Candidate candidate) { return candidate.operation->parts().reads_past; }))
    return;
  if (merged_ && pre_norm_) return merged_->note(pre_norm_->forward(input), context, caches);
  run(input, context, {}, caches);
}

reversible::Update Node::attention(const kernels::Pool& input, const Context& context) const {
  const auto mean_weights = [&](const Tensor& pooled, const Context& own) {
    const std::optional<Linear>& projection = operation()->parts().input;
    const Tensor x = plain_input(pooled);
    return operation()->attention_weights(projection ? (*projection)(x) : x, own).to(pooled.dtype()).mean(1);
  };
  return run_plain(mean_weights, input, context);
}

Tensor Node::plain_input(const Tensor& pooled) const {
  return (pre_norm_ ? (*pre_norm_)(pooled) : pooled).to(path_.type);
}

Tensor Node::plain_g(const Tensor& pooled, const Context& context, const kernels::Dropout& dropout,
                     std::span<Cache> caches) const {
  const Tensor x = plain_input(pooled);
  const Tensor weights = mixture_ != nullptr ? mixture_->log_weights().exp().to(path_.device) : Tensor();
  Tensor sum = at::zeros_like(pooled);
  for (const auto [operation, i] : running_) {
    Tensor y = (*operation)(x, context, caches.empty() ? nullptr : &caches[i]).to(pooled.scalar_type());
    if (!pre_norm_ && operation->parts().takes_post_norm) {
      y = pooled + kernels::plain::apply_dropout(y, dropout.fold(i));
      y = post_norm_ ? (*post_norm_)(y) : kernels::plain::norm(y);
    }
    sum = sum + (weights.defined() ? y * weights[i] : y);
  }
  return pre_norm_ ? kernels::plain::apply_dropout(sum, dropout) : sum;
}

int64_t Node::kept_bytes(int64_t time) const {
  int64_t channels = width_;
  for (const auto& candidate : candidates_) {
    const auto inside = [&](const auto& other) { return candidate->offset_in(*other).has_value(); };
    if (runs_in_chunks(time) || (merged_ && std::ranges::any_of(candidates_, inside))) continue;
    const Operation::Parts& parts = candidate->parts();
    channels += (parts.input ? parts.input->out() : 0) + parts.core_width + parts.kept_width;
  }
  // Autograd also keeps each operator's temporaries.
  constexpr int64_t kPlainFactor = 3;
  const auto bytes = static_cast<int64_t>(at::elementSize(path_.type)) * (path_.tuned ? 1 : kPlainFactor);
  // A post-norm keeps its input and its result.
  const int64_t streams = 1 + (pre_norm_ ? 0 : 2 * std::ssize(candidates_));
  return (channels * bytes) + (streams * width_ * int64_t{sizeof(float)});
}

}  // namespace revdarts
