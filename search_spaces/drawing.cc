#include "search_spaces/drawing.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "search_spaces/space.h"

namespace revdarts {
namespace {

// A stack as both drawings see it. Operations' names are identifiers, so they need no escaping.
struct Lanes {
  struct Box {
    std::string operation;
    int lane;
    int layer;
  };

  Lanes(const Architecture& genotype, bool decoder) : title(stack_name(decoder)), count(splits_of(genotype, decoder)) {
    for (const NodePlace place : places_in(genotype)) {
      if (place.decoder == decoder)
        boxes.push_back({node_at(genotype, place).op(0), static_cast<int>(boxes.size()) % count, place.layer});
    }
  }

  std::string lane_name(int lane) const { return count == 1 ? "stream" : fmt::format("split {}", lane + 1); }

  const char* title;
  int count;
  std::vector<Box> boxes;
};

std::vector<Lanes> stacks_of(const Architecture& genotype) {
  if (is_language_model(genotype)) return {{genotype, /*decoder=*/true}};
  return {{genotype, /*decoder=*/false}, {genotype, /*decoder=*/true}};
}

const char* colour_of(const std::string& operation) {
  if (operation.ends_with("attention")) return "#fde3c8";
  if (operation.find("conv") != std::string::npos) return "#d3e6f8";
  if (operation == "zero" || operation == "identity") return "#eeeeee";
  return "#d8efd3";
}

std::string dot_cluster(const Lanes& lanes) {
  std::string text = fmt::format("  subgraph cluster_{0} {{\n    label=\"{0}\";\n", lanes.title);
  std::vector<std::string> latest;
  for (int lane = 0; lane < lanes.count; ++lane) {
    latest.push_back(fmt::format("{}_in{}", lanes.title, lane));
    text += fmt::format("    {} [label=\"{}\", shape=plain, style=\"\"];\n", latest.back(), lanes.lane_name(lane));
  }
  for (size_t i = 0; i < lanes.boxes.size(); ++i) {
    const Lanes::Box& box = lanes.boxes[i];
    const std::string id = fmt::format("{}{}", lanes.title, i);
    text += fmt::format("    {} [label=\"+ {}\", fillcolor=\"{}\"];\n", id, box.operation, colour_of(box.operation));
    for (int lane = 0; lane < lanes.count; ++lane) {
      text += fmt::format("    {} -> {} [{}];\n", latest[lane], id, lane == box.lane ? "weight=10" : "style=dashed");
    }
    latest[box.lane] = id;
  }
  return text + "  }\n";
}

constexpr int kLaneWidth = 150;
constexpr int kRowHeight = 48;
constexpr int kTop = 60;
constexpr int kGutter = 70;

int svg_width(const Lanes& lanes) { return kGutter + (lanes.count * kLaneWidth); }
int svg_bottom(const Lanes& lanes) { return kTop + (static_cast<int>(lanes.boxes.size()) * kRowHeight) + 12; }

std::string svg_group(const Lanes& lanes, int left) {
  const auto centre = [](int lane) { return kGutter + (lane * kLaneWidth) + (kLaneWidth / 2); };
  std::string text = fmt::format("<g transform=\"translate({})\">\n", left);
  const auto label = [&](int x, int y, std::string_view words, std::string_view style = "") {
    text += fmt::format("<text x=\"{}\" y=\"{}\"{}>{}</text>\n", x, y, style, words);
  };
  label((centre(0) + centre(lanes.count - 1)) / 2, 22, lanes.title, R"( font-weight="bold" font-size="16")");
  for (int lane = 0; lane < lanes.count; ++lane) {
    label(centre(lane), kTop - 12, lanes.lane_name(lane));
    text += fmt::format("<path d=\"M{} {}V{}m-5 -8l5 8l5 -8\" fill=\"none\" stroke=\"#444\" stroke-width=\"2\"/>\n",
                        centre(lane), kTop - 4, svg_bottom(lanes));
  }
  int y = kTop + (kRowHeight / 2);
  int labelled_layer = -1;
  for (const Lanes::Box& box : lanes.boxes) {
    if (std::exchange(labelled_layer, box.layer) != box.layer) {
      label(kGutter / 2, y + 4, fmt::format("layer {}", box.layer + 1), R"( fill="#666")");
    }
    text += fmt::format("<path d=\"M{} {}H{}\" stroke=\"#888\" stroke-dasharray=\"4 3\"/>\n", centre(0), y,
                        centre(lanes.count - 1));
    for (int lane = 0; lane < lanes.count; ++lane) {
      text += fmt::format("<circle cx=\"{}\" cy=\"{}\" r=\"4\" fill=\"#888\"/>\n", centre(lane), y);
    }
    text += fmt::format("<rect x=\"{}\" y=\"{}\" width=\"130\" height=\"30\" rx=\"6\" fill=\"{}\" stroke=\"#444\"/>\n",
                        centre(box.lane) - 65, y - 15, colour_of(box.operation));
    label(centre(box.lane), y + 4, "+ " + box.operation);
    y += kRowHeight;
  }
  return text + "</g>\n";
}

}  // namespace

std::string draw_dot(const Architecture& genotype) {
  std::string text = "digraph genotype {\n  node [shape=box, style=\"rounded,filled\"];\n";
  for (const Lanes& lanes : stacks_of(genotype)) text += dot_cluster(lanes);
  return text + "}\n";
}

std::string draw_svg(const Architecture& genotype) {
  std::string groups;
  int right = 0;
  int bottom = 0;
  for (const Lanes& lanes : stacks_of(genotype)) {
    groups += svg_group(lanes, std::exchange(right, right + svg_width(lanes)));
    bottom = std::max(bottom, svg_bottom(lanes));
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"sans-serif\" font-size=\"13\" text-anchor=\"middle\">\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{2}</svg>\n",
      right + 10, bottom + 12, groups);
}

}  // namespace revdarts
