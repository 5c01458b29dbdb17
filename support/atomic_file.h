#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace revdarts {

// Holds a file, which it makes if need be, against other processes until it is destroyed or this one ends.
class FileLock {
 public:
  // `subject` is the file or folder that it stands for.
  FileLock(const std::filesystem::path& file, const std::filesystem::path& subject);

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
};

// A file that appears whole or not at all: write to `temporary()`, then `commit()`. Until then, whatever happens,
// the file that was at the target stays as it is, and no other process can write it.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path target);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const std::filesystem::path& temporary() const { return temporary_; }
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  FileLock lock_;
  bool committed_ = false;
};

void write_text(const std::filesystem::path& path, std::string_view text);

// Returns once the file or folder is on the disk.
void sync_to_disk(const std::filesystem::path& path);

}  // namespace revdarts
