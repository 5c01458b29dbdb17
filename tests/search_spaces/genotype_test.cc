#include <set>

#include "experiments/config.h"
#include "search_spaces/genotype_file.h"
#include "search_spaces/space.h"
#include "supernet/operations/registry.h"
#include "tests/files.h"

namespace revdarts {
namespace {

constexpr std::string_view kByHand = R"(encoder {
  layer {
    node { op: "conv3" }
    node { op: "ffn" }
  }
}
decoder {
  layer {
    node { op: "glu" }
    node { op: "cross_attention" }
  }
}
)";

class Genotype : public WithFolder {
 protected:
  Architecture edited(const std::string& from, const std::string& to) const {
    std::string text(kByHand);
    return load_genotype(write("g.txtpb", text.replace(text.find(from), from.size(), to)), operation_catalogue());
  }
};

TEST_F(Genotype, TheDefaultSpaceIsThePapers) {
  const Architecture space = space_of(default_config());
  double genotypes = 1;
  for (const NodePlace place : places_in(space)) genotypes *= node_at(space, place).op_size();
  EXPECT_EQ(genotypes, 13.0 * 13 * 13 * 13 * 14 * 14 * 14 * 14);
}

TEST_F(Genotype, RandomOnesAreValidAndReachEveryCandidate) {
  const Architecture space = space_of(default_config());
  std::set<std::string> seen;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const Architecture genotype = random_genotype(space, RandomKey(seed));
    validate_genotype(genotype, operation_catalogue(), "random");
    seen.insert(genotype.decoder().layer(1).node(0).op(0));
  }
  EXPECT_EQ(seen.size(), 14);
}

TEST_F(Genotype, SurvivesTextAndJson) {
  for (const Architecture& genotype : {random_genotype(space_of(default_config()), {}), transformer_genotype()}) {
    for (const char* name : {"g.txtpb", "g.json"}) {
      save_genotype(genotype, path(name));
      EXPECT_EQ(genotype_checksum(load_genotype(path(name), operation_catalogue())), genotype_checksum(genotype));
    }
  }
  EXPECT_EQ(genotype_checksum(edited("encoder {\n", "\uFEFFpooling: MAX\r\nencoder {\r\n")),
            genotype_checksum(edited("ffn", "ffn")));
}

TEST_F(Genotype, MistakesGiveTheLineAndTheAllowedValues) {
  EXPECT_THAT([&] { edited("ffn", "conv4"); },
              fails_with("g.txtpb:4:", "encoder.1.2", "Did you mean conv3?", "identity"));
  EXPECT_THAT([&] { edited("conv3", "cross_attention"); }, fails_with("g.txtpb:3:", "decoder only"));
  EXPECT_THAT([&] { edited("\"glu\"", "[\"glu\", \"ffn\"]"); }, fails_with("g.txtpb:9:", "2 ops"));
  EXPECT_THAT([&] { edited("op: \"glu\"", ""); }, fails_with("g.txtpb:9:", "no op", "conv3"));
  EXPECT_THAT([&] { edited("node { op: \"ffn\" }", ""); }, fails_with("g.txtpb:2:", "at least 2 nodes"));
  EXPECT_THAT([&] { edited("cross_attention", "zero"); }, fails_with("g.txtpb:7:", "never see the source"));
  EXPECT_THAT([&] { edited("decoder", "pooling: AVG decoder"); }, fails_with("g.txtpb:7:", "MAX, MEAN"));
  EXPECT_THAT([&] { edited("decoder", "version: 2 decoder"); }, fails_with("g.txtpb:7:", "Upgrade"));
  EXPECT_THAT([&] { edited("op: \"glu\"", "opp: \"glu\""); }, fails_with("g.txtpb:9:", "Did you mean op?"));
}

}  // namespace
}  // namespace revdarts
