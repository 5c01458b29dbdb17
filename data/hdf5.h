#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.h"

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
  Hdf5Writer(HighFive::File& file, std::string name) : file_(&file), name_(std::move(name)) {}

  template <typename T>
  void put(const std::string& name, const T* values, const Shape& shape);

  template <typename T>
  void put(const std::string& name, const std::vector<T>& values) {
    put(name, values.data(), {std::ssize(values)});
  }

  // For an array that is written in pieces. The first is best as large as the others.
  template <typename T>
  void append(const std::string& name, std::span<const T> values);
  int64_t appended(const std::string& name) const;

  void put_text(const std::string& name, std::string_view text);
  void put_lines(const std::string& name, const std::vector<std::string>& lines);

 private:
  HighFive::File* file_;
  std::string name_;
};

// The file appears whole or not at all.
void write_hdf5(const std::filesystem::path& path, FileFormat format, const std::function<void(Hdf5Writer&)>& fill);

// The size that such a file would have. Nothing is written to a disk.
int64_t hdf5_bytes(FileFormat format, const std::function<void(Hdf5Writer&)>& fill);

// It opens no other file, and loads no plugin, whatever the file asks for.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const std::filesystem::path& path);
  // Refuses a file of another format or a later version.
  Hdf5Reader(const std::filesystem::path& path, FileFormat format);

  const std::string& name() const { return name_; }
  int64_t bytes() const;
  bool is(FileFormat format) const { return format_ == format.name; }
  bool has(const std::string& name) const;
  Shape shape(const std::string& name) const;

  template <typename T>
  void get(const std::string& name, T* values, const Shape& expected) const;

  template <typename T>
  std::vector<T> get(const std::string& name) const {
    const Shape found = shape(name);
    std::vector<T> values(found.size() == 1 ? found[0] : 0);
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

// Runs `check` on what was read from a file. An Error from it says how that file is damaged.
template <typename Check>
auto blaming(const std::string& file, Check check) {
  try {
    return check();
  } catch (const Error& error) {
    throw Error("{} is damaged: {}", file, error.what());
  }
}

}  // namespace revdarts
