#include "experiments/pytorch/network.h"

#include <fmt/ranges.h>

#include <regex>

#include "kernels/hashing.h"
#include "search_spaces/space.h"
#include "supernet/spec.h"
#include "support/error.h"

namespace revdarts {
namespace {

using Tensors = std::map<std::string, Tensor>;

// By what follows the prefix in their names.
Tensors weights_under(const Model& model, const std::string& prefix) {
  Tensors found;
  for (const Parameter& parameter : model.weights().all()) {
    if (parameter.name.starts_with(prefix)) found[parameter.name.substr(prefix.size())] = parameter.value;
  }
  return found;
}

std::string in_pytorch(const std::string& name) {
  static const std::map<std::string, std::string> others = {{"gain", "weight"},
                                                            {"rows", "positions.rows"},
                                                            {"columns", "positions.columns"},
                                                            {"forward", "recurrent.0"},
                                                            {"backward", "recurrent.1"}};
  return others.contains(name) ? others.at(name) : name;
}

class Writer {
 public:
  explicit Writer(const StoredModel& stored)
      : model_(stored.model.get()),
        description_(&stored.card.description),
        spec_(for_inference(description_->spec(), 0)) {}

  PyTorchNetwork write() {
    std::string body = embedding();
    for (const bool decoder : stacks_in(spec_)) body += stack(decoder);
    body += exits();
    return {fmt::format(R"(LENGTH_RATIO = {}  # of target to source tokens, which few training pairs went beyond
TRAINING_LENGTH = {}


def build(dropout: float = 0.1) -> Network:
{}    return Network(embedding, {}, decoder, exits))",
                        description_->length_ratio(), description_->training_length(), body,
                        spec_.has_encoder() ? "encoder" : "None"),
            tensors_};
  }

 private:
  void copy_weights(const std::string& ours, const std::string& theirs) {
    for (const auto& [name, tensor] : weights_under(*model_, ours)) tensors_[theirs + in_pytorch(name)] = tensor;
  }

  int64_t split_width(bool decoder) const {
    return spec_.two_stream() ? spec_.width() : spec_.width() / stack_of(spec_, decoder).splits();
  }

  std::string embedding() {
    copy_weights("embedding.", "embedding.");
    const std::string positions = spec_.has_axial()
                                      ? fmt::format("AxialPositions({}, rows={}, columns={})", spec_.embedding(),
                                                    spec_.axial().rows(), spec_.axial().columns())
                                      : "Sinusoids()";
    return fmt::format("    embedding = Embedding(tokens={}, size={}, width={}, positions={}, dropout=dropout{})\n",
                       spec_.vocabulary_size(), spec_.embedding(), spec_.width(), positions,
                       spec_.rank() > 0 ? fmt::format(", rank={}", spec_.rank()) : "");
  }

  std::string stack(bool decoder) {
    const ModelSpec::Stack& stack = stack_of(spec_, decoder);
    const std::string name = stack_name(decoder);
    copy_weights(name + ".norm.", name + ".norm.");
    std::string nodes;
    std::string sharing;
    std::map<std::string, int> owners;
    for (int i = 0; i < stack.node_size(); ++i) {
      nodes += fmt::format("        {},\n", node(decoder, i));
      const std::string prefix = prefix_of(spec_, decoder, i);
      const std::string operation = prefix + stack.node(i).op(0) + ".";
      if (stack.node(i).op(0) == "zero") continue;
      if (const auto [owner, is_first] = owners.try_emplace(operation, i); is_first) {
        copy_weights(prefix + "norm.", fmt::format("{}.nodes.{}.norm.", name, i));
        copy_weights(operation, fmt::format("{}.nodes.{}.operation.", name, i));
      } else {
        sharing += fmt::format("    share_weights({0}_nodes[{1}], {0}_nodes[{2}])\n", name, owner->second, i);
      }
    }
    return fmt::format(
        "    {0}_nodes: list[nn.Module] = [\n{1}    ]\n{2}"
        "    {0} = Stack({3}, splits={4}, copies={5}, pooling=\"{6}\", nodes={0}_nodes)\n",
        name, nodes, sharing, spec_.width(), stack.splits(), spec_.two_stream() ? 2 : 1,
        spec_.pooling() == Architecture::MAX ? "max" : "mean");
  }

  std::string node(bool decoder, int index) {
    const ModelSpec::Node& node = stack_of(spec_, decoder).node(index);
    const bool pre_norm = spec_.norm() == Architecture::PRE;
    if (node.op(0) == "zero") return "Zero()";
    if (node.op(0) == "identity" && !pre_norm) return fmt::format("Unchanged(scale={})", node.scale());
    return fmt::format("{}({}, {}, dropout{})", pre_norm ? "PreNorm" : "PostNorm", operation(decoder, index),
                       split_width(decoder), node.scale() == 1 ? "" : fmt::format(", scale={}", node.scale()));
  }

  std::string operation(bool decoder, int index) {
    const ModelSpec::Node& node = stack_of(spec_, decoder).node(index);
    const std::string& name = node.op(0);
    const Tensors own = weights_under(*model_, prefix_of(spec_, decoder, index) + name + ".");
    const int64_t width = split_width(decoder);
    const std::string heads = fmt::format("{}, inner={}, heads={}", width, node.inner_width(), node.heads());
    if (std::smatch found; std::regex_match(name, found, std::regex("(dyn)?conv([0-9]+)"))) {
      return found[1].matched ? fmt::format("DynamicConvolution({}, taps={})", heads, found.str(2))
                              : fmt::format("Convolution({}, taps={})", width, found.str(2));
    }
    if (name == "identity") return "Identity()";
    if (name == "glu") return fmt::format("Glu({})", width);
    if (name == "ffn" || name == "ffn_half" || name == "ffn_double")
      return fmt::format("Ffn({}, inner={})", width, own.at("input.weight").size(0));
    if (name == "lstm")
      return fmt::format("Lstm({}, inner={}, behind={})", width, node.inner_width(),
                         own.contains("backward") ? own.at("backward").size(1) : 0);
    if (name == "cross_attention") return fmt::format("CrossAttention({}, memory_width={})", heads, spec_.width());
    if (name == "local_attention") return fmt::format("SelfAttention({}, reach={})", heads, spec_.chunk());
    if (name == "self_attention")
      return fmt::format("SelfAttention({}{})", heads, node.reach() > 0 ? fmt::format(", reach={}", node.reach()) : "");
    if (name == "relative_attention")
      return fmt::format("RelativeAttention({}, farthest={})", heads, own.at("distances").size(0) / 2);
    if (name == "lsh_attention") return fmt::format("LshAttention({}, {})", heads, hashing(decoder, index));
    throw Error("the operation \"{}\" is not built in, so it has no form in PyTorch", name);
  }

  // Inference draws a node's rotations from a fixed key. PyTorch gets them as a tensor.
  std::string hashing(bool decoder, int index) {
    const ModelSpec::Node& node = stack_of(spec_, decoder).node(index);
    const auto& factors = spec_.hashing().bucket_factor();
    const RandomKey key = RandomKey().fold(stack_name(decoder)).fold(index).fold("rotations");
    tensors_[fmt::format("{}.nodes.{}.operation.rotations", stack_name(decoder), index)] =
        kernels::Hash::draw(key, spec_.hashing().rounds(), {factors.begin(), factors.end()},
                            node.inner_width() / node.heads())
            .rotations;
    return fmt::format("reach={}, rounds={}, factors=[{}]", spec_.chunk(), spec_.hashing().rounds(),
                       fmt::join(factors, ", "));
  }

  std::string exits() {
    std::vector<std::string> each;
    for (int exit = 0; exit < model_->exits().last(); ++exit) {
      const std::string prefix = fmt::format("exits.{}.", exit);
      copy_weights(prefix + "norm.", prefix + "norm.");
      const PackedLinear* own = model_->exits().table(exit);
      if (own != nullptr) tensors_[prefix + "table"] = own->linear().weight->value;
      each.push_back(fmt::format("Exit(depth={}, width={}{})", model_->exits().end(exit), spec_.width(),
                                 own != nullptr ? fmt::format(", table=({}, {})", own->out(), own->in()) : ""));
    }
    return fmt::format("    exits: list[Exit] = [{}]\n", fmt::join(each, ", "));
  }

  const Model* model_;
  const ModelDescription* description_;
  ModelSpec spec_;
  Tensors tensors_;
};

}  // namespace

PyTorchNetwork to_pytorch(const StoredModel& stored) { return Writer(stored).write(); }

}  // namespace revdarts
