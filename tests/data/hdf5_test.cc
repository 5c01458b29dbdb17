#include "data/hdf5.h"

#include "tests/files.h"

namespace revdarts {
namespace {

constexpr FileFormat kFormat{"revdarts test", 2};

class Hdf5 : public WithFolder {
 protected:
  void SetUp() override {
    WithFolder::SetUp();
    write_hdf5(file(), kFormat, [&](Hdf5Writer& writer) {
      writer.put("group/values", values_);
      writer.put_lines("lines", {"a", "", "b"});
      writer.put_text("nothing", "");
    });
  }

  std::filesystem::path file() const { return path("file.h5"); }
  const std::vector<int32_t>& values() const { return values_; }

 private:
  std::vector<int32_t> values_ = std::vector<int32_t>(300'000, 7);
};

TEST_F(Hdf5, ReadsWhatWasWritten) {
  const Hdf5Reader reader(file(), kFormat);
  EXPECT_EQ(reader.get<int32_t>("group/values"), values());
  EXPECT_THAT(reader.get_lines("lines"), testing::ElementsAre("a", "", "b"));
  EXPECT_EQ(reader.get_text("nothing"), "");
}

TEST_F(Hdf5, AFailedWriteKeepsTheOldFile) {
  EXPECT_THROW(write_hdf5(file(), kFormat, [](Hdf5Writer&) { throw Error("stop"); }), Error);
  EXPECT_EQ(Hdf5Reader(file(), kFormat).get<int32_t>("group/values"), values());
}

TEST_F(Hdf5, ACutOffFileIsRefusedByName) {
  std::filesystem::resize_file(file(), std::filesystem::file_size(file()) - 1);
  EXPECT_THAT([&] { Hdf5Reader(file(), kFormat); }, fails_with("file.h5", "cut off"));
}

TEST_F(Hdf5, AFlippedBitIsNoticed) {
  std::fstream(file(), std::ios::in | std::ios::out | std::ios::binary).seekp(500'000).put('\x08');
  EXPECT_THAT([&] { Hdf5Reader(file(), kFormat).get<int32_t>("group/values"); }, fails_with("file.h5", "checksum"));
}

TEST_F(Hdf5, OtherFormatsAndLaterVersionsAreRefused) {
  EXPECT_THAT([&] { Hdf5Reader(file(), {"revdarts model", 2}); }, fails_with("is a revdarts test", "revdarts model"));
  EXPECT_THAT([&] { Hdf5Reader(file(), {"revdarts test", 1}); }, fails_with("version 2", "Upgrade"));
}

}  // namespace
}  // namespace revdarts
