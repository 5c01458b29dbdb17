#include "search_spaces/validation.h"

#include <algorithm>
#include <set>

#include "search_spaces/space.h"
#include "support/choices.h"
#include "support/error.h"

namespace revdarts {
namespace {

constexpr int kMostNodes = 32;

// A place in the text that a message was parsed from.
struct Cursor {
  std::string_view origin;
  const TextLocations* tree = nullptr;
  int line = -1;

  Cursor into(const google::protobuf::Message& message, const char* name, int index = -1) const {
    if (tree == nullptr) return *this;
    const auto* field = message.GetDescriptor()->FindFieldByName(name);
    // Its replacement is in the very latest Protobuf only.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    const int found = tree->GetLocation(field, index).line;
#pragma GCC diagnostic pop
    return {origin, tree->GetTreeForNested(field, index), found < 0 ? line : found};
  }

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw UsageError("{}{}: {}", origin, line < 0 ? "" : fmt::format(":{}", line + 1),
                     fmt::format(format, std::forward<Args>(args)...));
  }
};

struct Validator {
  const Architecture* architecture;
  const Catalogue* catalogue;
  bool one_candidate;

  bool reads_memory(const std::string& name) const {
    return std::ranges::any_of(*catalogue, [&](const auto& info) { return info.name == name && info.reads_memory; });
  }

  void check_node(NodePlace place, const Cursor& cursor) const {
    const Architecture::Node& node = node_at(*architecture, place);
    std::vector<std::string> allowed;
    for (const OperationInfo& info : *catalogue) {
      if (place.decoder || !info.reads_memory) allowed.push_back(info.name);
    }
    if (node.op().empty()) cursor.fail("node {} has no op. {}", place.name(), suggest("", allowed));
    if (one_candidate && node.op_size() > 1) {
      cursor.fail("node {} has {} ops, but a genotype has one in each node", place.name(), node.op_size());
    }
    std::set<std::string> seen;
    for (int i = 0; i < node.op_size(); ++i) {
      const std::string& name = node.op(i);
      const Cursor at = cursor.into(node, "op", i);
      if (std::ranges::count(allowed, name) == 0) {
        at.fail("node {} has \"{}\", which is {}. {}", place.name(), name,
                reads_memory(name) ? "for the decoder only" : "not an operation", suggest(name, allowed));
      }
      if (!seen.insert(name).second) at.fail("node {} lists \"{}\" twice", place.name(), name);
    }
  }

  void check_block(bool decoder, const Cursor& root) const {
    const char* stack = stack_name(decoder);
    const Architecture::Block& block = block_of(*architecture, decoder);
    const Cursor cursor = root.into(*architecture, stack);
    if (block.layer().empty()) cursor.fail("the {} needs at least one layer", stack);
    const bool reversible = architecture->backbone() == Architecture::REVERSIBLE;
    bool sees_source = false;
    for (int i = 0; i < block.layer_size(); ++i) {
      const Architecture::Layer& layer = block.layer(i);
      const Cursor at = cursor.into(block, "layer", i);
      if (const int least = reversible ? 2 : 1; layer.node_size() < least) {
        at.fail("{} layer {} needs at least {} nodes, but has {}", stack, i + 1, least, layer.node_size());
      }
      if (layer.node_size() > kMostNodes) {
        at.fail("{} layer {} has {} nodes, and the limit is {}", stack, i + 1, layer.node_size(), kMostNodes);
      }
      if (reversible && layer.node_size() != block.layer(0).node_size()) {
        at.fail("{} layer {} has {} nodes, but layer 1 has {}. Each layer has one node for each split", stack, i + 1,
                layer.node_size(), block.layer(0).node_size());
      }
      for (int k = 0; k < layer.node_size(); ++k) {
        check_node({decoder, i, k}, at.into(layer, "node", k));
        sees_source |= std::ranges::all_of(layer.node(k).op(), [&](const auto& name) { return reads_memory(name); });
      }
    }
    if (decoder && !sees_source && !is_language_model(*architecture)) {
      cursor.fail("the decoder needs a node whose only op is cross_attention, or it may never see the source");
    }
  }

  void check(const Cursor& root) const {
    if (const int latest = Architecture().version(); architecture->version() > latest) {
      root.into(*architecture, "version")
          .fail("format version {}, but this revdarts reads up to {}. Upgrade revdarts", architecture->version(),
                latest);
    }
    const auto needs_encoder = [&](NodePlace place) {
      return std::ranges::any_of(node_at(*architecture, place).op(),
                                 [&](const auto& name) { return reads_memory(name); });
    };
    if (!is_language_model(*architecture) || std::ranges::any_of(places_in(*architecture), needs_encoder)) {
      check_block(/*decoder=*/false, root);
    }
    check_block(/*decoder=*/true, root);
  }
};

}  // namespace

void validate_space(const Architecture& space, const Catalogue& catalogue, std::string_view origin,
                    const TextLocations* locations) {
  Validator{.architecture = &space, .catalogue = &catalogue, .one_candidate = false}.check({origin, locations});
}

void validate_genotype(const Architecture& genotype, const Catalogue& catalogue, std::string_view origin,
                       const TextLocations* locations) {
  Validator{.architecture = &genotype, .catalogue = &catalogue, .one_candidate = true}.check({origin, locations});
}

}  // namespace revdarts
