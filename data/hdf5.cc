#include "data/hdf5.h"

#include <H5PLpublic.h>
#include <fmt/ranges.h>
#include <hdf5.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <highfive/highfive.hpp>
#include <numeric>

#include "support/atomic_file.h"
#include "support/error.h"
#include "support/integers.h"

namespace revdarts {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkElements = size_t{1} << 18;

void configure_library() {
  // At exit the library would try again to close a file whose writing failed, and crash.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  // A file from someone else must not make the library load a filter plugin.
  H5PLset_loading_state(0);
}

// Files never change in place, so locks add nothing, and cluster file systems often lack them.
struct NoLocking {
  static void apply(hid_t list) { H5Pset_file_locking(list, false, true); }
};

struct Checksummed {
  static void apply(hid_t list) { H5Pset_fletcher32(list); }
};

HighFive::FileAccessProps access_properties() {
  HighFive::FileAccessProps properties;
  properties.add(NoLocking{});
  // From this version of the format on, the metadata has checksums too.
  properties.add(HighFive::FileVersionBounds(H5F_LIBVER_V110, H5F_LIBVER_V110));
  return properties;
}

struct InMemory {
  static void apply(hid_t list) { H5Pset_fapl_core(list, size_t{1} << 20, /*backing_store=*/false); }
};

template <typename Read>
auto reading(const std::string& file, const std::string& name, Read read) {
  try {
    return read();
  } catch (const HighFive::Exception&) {
    throw Error("{} is damaged: \"{}\" is missing or fails its checksum", file, name);
  }
}

// Both the error stack's printing and errno belong to the calling thread.
template <typename Write>
void writing(const std::string& file, Write write) {
  configure_library();
  try {
    write();
  } catch (const HighFive::Exception&) {
    throw Error("cannot write {}: {}", file, std::strerror(errno));
  }
}

// Without a cache, a full disk fails the write itself and not a destructor.
HighFive::DataSetAccessProps uncached() {
  HighFive::DataSetAccessProps properties;
  properties.add(HighFive::Caching(0, 0));
  return properties;
}

HighFive::DataSetCreateProps in_chunks(const std::vector<size_t>& extent, size_t count, bool deflate) {
  std::vector<hsize_t> chunk(extent.begin(), extent.end());
  chunk[0] = divide_up(extent[0], divide_up(count, kChunkElements));
  HighFive::DataSetCreateProps properties;
  properties.add(HighFive::Chunking(chunk));
  if (deflate) properties.add(HighFive::Deflate(6));
  properties.add(Checksummed{});
  return properties;
}

template <typename T>
void write_array(HighFive::File& file, const std::string& name, const T* values, const Shape& shape, bool deflate) {
  const std::vector<size_t> extent(shape.begin(), shape.end());
  const size_t count = std::reduce(extent.begin(), extent.end(), size_t{1}, std::multiplies());
  auto dataset =
      file.createDataSet<T>(name, HighFive::DataSpace(extent),
                            count > 0 ? in_chunks(extent, count, deflate) : HighFive::DataSetCreateProps(), uncached());
  if (count > 0) dataset.write_raw(values);
}

void write_contents(HighFive::File& file, const std::string& name, FileFormat format,
                    const std::function<void(Hdf5Writer&)>& fill) {
  // Of a fixed length: the heap that holds other strings has no checksum.
  const HighFive::FixedLengthStringType type(format.name.size(), HighFive::StringPadding::NullPadded);
  file.createAttribute("format", HighFive::DataSpace::Scalar(), type).write_raw(std::string(format.name).c_str(), type);
  file.createAttribute("version", format.version);
  Hdf5Writer writer(file, name);
  fill(writer);
  file.flush();
}

bool has_only_hard_links(const HighFive::File& file) {
  const auto stop_at_others = [](hid_t, const char*, const H5L_info2_t* link, void*) -> herr_t {
    return link->type == H5L_TYPE_HARD ? 0 : 1;
  };
  const herr_t result = H5Lvisit2(file.getId(), H5_INDEX_NAME, H5_ITER_NATIVE, stop_at_others, nullptr);
  if (result < 0) throw HighFive::Exception("the links cannot be read");
  return result == 0;
}

// A virtual or external array lies in other files. And a small file can claim a huge array that it does not hold.
HighFive::DataSet open_array(const HighFive::File& file, const std::string& file_name, const std::string& name) {
  constexpr double kMostInflation = 1100;  // of zlib
  HighFive::DataSet array = file.getDataSet(name);
  const HighFive::DataSetCreateProps properties = array.getCreatePropertyList();
  if (H5Pget_layout(properties.getId()) == H5D_VIRTUAL || H5Pget_external_count(properties.getId()) != 0) {
    throw Error("{} is refused: its \"{}\" lies in another file", file_name, name);
  }
  auto bytes = static_cast<double>(array.getDataType().getSize());
  for (const size_t size : array.getDimensions()) bytes *= static_cast<double>(size);
  const bool deflated = H5Pget_nfilters(properties.getId()) > 1;
  if (bytes > static_cast<double>(file.getFileSize()) * (deflated ? kMostInflation : 1)) {
    throw Error("{} is damaged: its \"{}\" is larger than the file", file_name, name);
  }
  return array;
}

}  // namespace

template <typename T>
void Hdf5Writer::put(const std::string& name, const T* values, const Shape& shape) {
  write_array(*file_, name, values, shape, /*deflate=*/false);
}

template <typename T>
void Hdf5Writer::append(const std::string& name, std::span<const T> values) {
  writing(name_, [&] {
    const size_t chunked = std::max<size_t>(1, values.size());
    auto array = file_->exist(name)
                     ? file_->getDataSet(name, uncached())
                     : file_->createDataSet<T>(name, HighFive::DataSpace({0}, {HighFive::DataSpace::UNLIMITED}),
                                               in_chunks({chunked}, chunked, /*deflate=*/false), uncached());
    if (values.empty()) return;
    const size_t before = array.getElementCount();
    array.resize({before + values.size()});
    array.select({before}, {values.size()}).write_raw(values.data());
  });
}

int64_t Hdf5Writer::appended(const std::string& name) const {
  return file_->exist(name) ? static_cast<int64_t>(file_->getDataSet(name).getElementCount()) : 0;
}

// A vocabulary would otherwise be a good part of a compressed model.
void Hdf5Writer::put_text(const std::string& name, std::string_view text) {
  write_array(*file_, name, reinterpret_cast<const uint8_t*>(text.data()), {std::ssize(text)}, /*deflate=*/true);
}

void Hdf5Writer::put_lines(const std::string& name, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  put_text(name, text);
}

void write_hdf5(const fs::path& path, FileFormat format, const std::function<void(Hdf5Writer&)>& fill) {
  AtomicFile target(path);
  writing(path.string(), [&] {
    HighFive::File file(target.temporary().string(), HighFive::File::Truncate, access_properties());
    write_contents(file, path.string(), format, fill);
  });
  target.commit();
}

int64_t hdf5_bytes(FileFormat format, const std::function<void(Hdf5Writer&)>& fill) {
  configure_library();
  HighFive::FileAccessProps properties = access_properties();
  properties.add(InMemory{});
  HighFive::File file("measured", HighFive::File::Truncate, properties);
  write_contents(file, file.getName(), format, fill);
  return H5Fget_file_image(file.getId(), nullptr, 0);
}

Hdf5Reader::Hdf5Reader(const fs::path& path) : name_(path.string()) {
  if (!std::ifstream(path)) throw Error("cannot read {}: {}", name_, std::strerror(errno));
  if (!is_hdf5(path)) throw Error("{} is not a revdarts corpus or model: it is not an HDF5 file", name_);
  try {
    file_ = std::make_shared<HighFive::File>(name_, HighFive::File::ReadOnly, access_properties());
    if (!file_->hasAttribute("format")) throw Error("{} is an HDF5 file, but revdarts did not write it", name_);
    format_ = file_->getAttribute("format").read<std::string>();
    version_ = file_->getAttribute("version").read<int>();
    if (!has_only_hard_links(*file_)) throw Error("{} is refused: it has links, which may lead to other files", name_);
  } catch (const HighFive::Exception&) {
    throw Error("{} is cut off or damaged", name_);
  }
}

Hdf5Reader::Hdf5Reader(const fs::path& path, FileFormat format) : Hdf5Reader(path) {
  if (!is(format)) throw Error("{} is a {}, but a {} is needed here", name_, format_, format.name);
  if (version_ > format.version) {
    throw Error("{} has format version {}, and this revdarts reads up to {}. Upgrade revdarts", name_, version_,
                format.version);
  }
}

int64_t Hdf5Reader::bytes() const { return static_cast<int64_t>(file_->getFileSize()); }

bool Hdf5Reader::has(const std::string& name) const {
  return reading(name_, name, [&] { return file_->exist(name); });
}

Shape Hdf5Reader::shape(const std::string& name) const {
  const auto extent = reading(name_, name, [&] { return open_array(*file_, name_, name).getDimensions(); });
  return {extent.begin(), extent.end()};
}

template <typename T>
void Hdf5Reader::get(const std::string& name, T* values, const Shape& expected) const {
  if (const Shape found = shape(name); found != expected) {
    throw Error("{} is damaged: \"{}\" should have shape {}, but has {}", name_, name, expected, found);
  }
  if (std::ranges::count(expected, 0) == 0) reading(name_, name, [&] { file_->getDataSet(name).read_raw(values); });
}

std::string Hdf5Reader::get_text(const std::string& name) const {
  const auto bytes = get<uint8_t>(name);
  return {bytes.begin(), bytes.end()};
}

std::vector<std::string> Hdf5Reader::get_lines(const std::string& name) const {
  std::istringstream text(get_text(name));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

bool is_hdf5(const fs::path& path) {
  configure_library();
  return H5Fis_accessible(path.c_str(), access_properties().getId()) > 0;
}

template void Hdf5Writer::put(const std::string&, const uint8_t*, const Shape&);
template void Hdf5Writer::put(const std::string&, const int16_t*, const Shape&);
template void Hdf5Writer::put(const std::string&, const int32_t*, const Shape&);
template void Hdf5Writer::put(const std::string&, const int64_t*, const Shape&);
template void Hdf5Writer::put(const std::string&, const float*, const Shape&);
template void Hdf5Writer::append(const std::string&, std::span<const int32_t>);
template void Hdf5Writer::append(const std::string&, std::span<const int64_t>);
template void Hdf5Reader::get(const std::string&, uint8_t*, const Shape&) const;
template void Hdf5Reader::get(const std::string&, int16_t*, const Shape&) const;
template void Hdf5Reader::get(const std::string&, int32_t*, const Shape&) const;
template void Hdf5Reader::get(const std::string&, int64_t*, const Shape&) const;
template void Hdf5Reader::get(const std::string&, float*, const Shape&) const;

}  // namespace revdarts
