#include "support/atomic_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "support/error.h"

namespace revdarts {

namespace fs = std::filesystem;

FileLock::FileLock(const fs::path& file, const fs::path& subject) : file_(nullptr, std::fclose) {
  std::error_code error;
  fs::create_directories(fs::absolute(file).parent_path(), error);
  if (error) throw Error("cannot write {}: {}", subject.string(), error.message());
  file_.reset(std::fopen(file.c_str(), "ae"));
  if (!file_) throw Error("cannot write {}: {}", subject.string(), std::strerror(errno));
  // Other errors mean a file system without locks.
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error("another revdarts is running on {}. Wait for it, or choose another --out", subject.string());
  }
}

namespace {

fs::path temporary_for(const fs::path& target) {
  if (fs::is_directory(target) || !target.has_filename()) {
    throw Error("cannot write {}: it is a folder. Name a file", target.string());
  }
  return target.string() + ".partial";
}

}  // namespace

AtomicFile::AtomicFile(fs::path target)
    : target_(std::move(target)), temporary_(temporary_for(target_)), lock_(temporary_, target_) {}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  if (!committed_) fs::remove(temporary_, ignored);
}

void AtomicFile::commit() {
  sync_to_disk(temporary_);
  fs::rename(temporary_, target_);
  committed_ = true;
  sync_to_disk(fs::absolute(target_).parent_path());
}

void write_text(const fs::path& path, std::string_view text) {
  AtomicFile file(path);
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
