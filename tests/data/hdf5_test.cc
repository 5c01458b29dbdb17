#include "data/hdf5.h"

#include <hdf5.h>

#include <numeric>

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

  // Adds "planted", an array of so many integers with the properties that `set` gives it.
  void plant(hsize_t size, const std::function<void(hid_t properties, hid_t space)>& set) const {
    const hid_t opened = H5Fopen(file().c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, &size, nullptr);
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    set(properties, space);
    ASSERT_GE(H5Dclose(H5Dcreate2(opened, "planted", H5T_NATIVE_INT32, space, H5P_DEFAULT, properties, H5P_DEFAULT)),
              0);
    H5Pclose(properties);
    H5Sclose(space);
    H5Fclose(opened);
  }
  auto reading_planted() const {
    return [this] { Hdf5Reader(file(), kFormat).get<int32_t>("planted"); };
  }

 private:
  std::vector<int32_t> values_ = std::vector<int32_t>(300'000, 7);
};

TEST_F(Hdf5, ReadsWhatWasWritten) {
  const Hdf5Reader reader(file(), kFormat);
  EXPECT_EQ(reader.get<int32_t>("group/values"), values());
  EXPECT_THAT(reader.get_lines("lines"), testing::ElementsAre("a", "", "b"));
  EXPECT_EQ(reader.get_text("nothing"), "");
}

TEST_F(Hdf5, AnArrayCanBeWrittenInPieces) {
  std::vector<int32_t> all(1000);
  std::iota(all.begin(), all.end(), 0);
  write_hdf5(file(), kFormat, [&](Hdf5Writer& writer) {
    for (const int size : {300, 0, 1, 699}) {
      writer.append<int32_t>("group/all", std::span(all).subspan(writer.appended("group/all"), size));
    }
  });
  EXPECT_EQ(Hdf5Reader(file(), kFormat).get<int32_t>("group/all"), all);
}

TEST_F(Hdf5, AnExternalArrayIsNotRead) {
  const std::filesystem::path other = write("other", "0123456789abcdef");
  plant(4, [&](hid_t properties, hid_t) { H5Pset_external(properties, other.c_str(), 0, 16); });
  EXPECT_THAT(reading_planted(), fails_with("file.h5", "another file"));
}

TEST_F(Hdf5, AVirtualArrayIsNotRead) {
  std::filesystem::copy_file(file(), path("other.h5"));
  plant(values().size(), [&](hid_t properties, hid_t space) {
    H5Pset_virtual(properties, space, path("other.h5").c_str(), "group/values", space);
  });
  EXPECT_THAT(reading_planted(), fails_with("file.h5", "another file"));
}

TEST_F(Hdf5, ALinkToAnotherFileIsNotFollowed) {
  std::filesystem::copy_file(file(), path("other.h5"));
  const hid_t opened = H5Fopen(file().c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
  H5Lcreate_external(path("other.h5").c_str(), "group/values", opened, "planted", H5P_DEFAULT, H5P_DEFAULT);
  H5Fclose(opened);
  EXPECT_THAT(reading_planted(), fails_with("file.h5", "links"));
}

TEST_F(Hdf5, AnArrayThatTheFileDoesNotHoldGetsNoMemory) {
  plant(hsize_t{1} << 40, [](hid_t properties, hid_t) {
    const hsize_t chunk = 1 << 24;
    H5Pset_chunk(properties, 1, &chunk);
  });
  EXPECT_THAT(reading_planted(), fails_with("file.h5", "larger than the file"));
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
