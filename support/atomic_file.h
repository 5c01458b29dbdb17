#pragma once

#include <filesystem>
#include <string_view>

namespace revdarts {

// A file that appears whole or not at all: write to `temporary()`, then `commit()`. Until then, whatever happens,
// the file that was at the target stays as it is.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path target);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const std::filesystem::path& target() const { return target_; }
  const std::filesystem::path& temporary() const { return temporary_; }
  void commit() const;

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
};

void write_text(const std::filesystem::path& path, std::string_view text);

// Returns once the file or folder is on the disk.
void sync_to_disk(const std::filesystem::path& path);

}  // namespace revdarts
