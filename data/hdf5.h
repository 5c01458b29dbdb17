#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace HighFive {
class File;
}

// The HDF5 files that revdarts stores. Each names its format and version; each array carries a checksum.
// Arrays are of uint8_t, int16_t, int32_t, int64_t or float.
namespace revdarts {

struct FileFormat {
  std::string_view name;
  int version;
};

using Shape = std::vector<int64_t>;

class Hdf5Writer {
 public:
  explicit Hdf5Writer(HighFive::File& file) : file_(&file) {}

  template <typename T>
  void put(const std::string& name, const T* values, const Shape& shape);

  template <typename T>
  void put(const std::string& name, const std::vector<T>& values) {
    put(name, values.data(), {std::ssize(values)});
  }

  void put_text(const std::string& name, std::string_view text);
  void put_lines(const std::string& name, const std::vector<std::string>& lines);

 private:
  HighFive::File* file_;
};

// The file appears whole or not at all.
void write_hdf5(const std::filesystem::path& path, FileFormat format, const std::function<void(Hdf5Writer&)>& fill);

// The size that such a file would have. Nothing is written to a disk.
int64_t hdf5_bytes(FileFormat format, const std::function<void(Hdf5Writer&)>& fill);

class Hdf5Reader {
 public:
  explicit Hdf5Reader(const std::filesystem::path& path);
  // Refuses a file of another format or a later version.
  Hdf5Reader(const std::filesystem::path& path, FileFormat format);

  const std::string& name() const { return name_; }
  bool is(FileFormat format) const { return format_ == format.name; }
  bool has(const std::string& name) const;
  Shape shape(const std::string& name) const;

  template <typename T>
  void get(const std::string& name, T* values, const Shape& expected) const;

  template <typename T>
  std::vector<T> get(const std::string& name) const {
    const Shape found = shape(name);
    std::vector<T> values(found.empty() ? 0 : found[0]);
    get(name, values.data(), {std::ssize(values)});
    return values;
  }

  std::string get_text(const std::string& name) const;
  std::vector<std::string> get_lines(const std::string& name) const;

 private:
  std::string name_;
  std::shared_ptr<HighFive::File> file_;
  std::string format_;
  int version_ = 0;
};

bool is_hdf5(const std::filesystem::path& path);

}  // namespace revdarts
