#include "support/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "support/error.h"

namespace revdarts {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(fs::path target) : target_(std::move(target)), temporary_(target_.string() + ".partial") {
  if (fs::is_directory(target_)) throw Error("cannot write {}: it is a folder. Name a file", target_.string());
  std::error_code error;
  fs::create_directories(fs::absolute(target_).parent_path(), error);
  if (error) throw Error("cannot write {}: {}", target_.string(), error.message());
}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void AtomicFile::commit() const {
  sync_to_disk(temporary_);
  fs::rename(temporary_, target_);
  sync_to_disk(fs::absolute(target_).parent_path());
}

void write_text(const fs::path& path, std::string_view text) {
  const AtomicFile file(path);
  std::ofstream stream(file.temporary(), std::ios::binary);
  stream << text;
  stream.close();
  if (!stream) throw Error("cannot write {}: {}", path.string(), std::strerror(errno));
  file.commit();
}

void sync_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw Error("cannot write {}: {}", path.string(), std::strerror(errno));
  const int problem = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (problem != 0) throw Error("cannot write {}: {}", path.string(), std::strerror(problem));
}

}  // namespace revdarts
