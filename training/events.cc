#include "training/events.h"

#include <absl/crc/crc32c.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>

#include "support/atomic_file.h"
#include "support/error.h"
#include "support/little_endian.h"
#include "training/events.pb.h"

namespace revdarts {
namespace {

std::string with_checksum(const std::string& bytes) {
  constexpr uint32_t kMask = 0xa282ead8;
  return bytes + little_endian(std::rotr(static_cast<uint32_t>(absl::ComputeCrc32c(bytes)), 15) + kMask);
}

// A TFRecord.
std::string framed(const BoardEvent& event) {
  const std::string bytes = event.SerializeAsString();
  return with_checksum(little_endian(uint64_t{bytes.size()})) + with_checksum(bytes);
}

}  // namespace

EventFile::EventFile(const std::filesystem::path& metrics, const Architecture& space)
    : path_(metrics.parent_path() / "events.out.tfevents.revdarts"), candidates_(candidate_names(space)) {
  BoardEvent first;
  first.set_file_version("brain.Event:2");
  std::string records = framed(first);
  for (const Json& line : read_history(metrics)) records += record_of(line);
  if (std::error_code absent; std::filesystem::file_size(path_, absent) != records.size()) write_text(path_, records);
  stream_.open(path_, std::ios::app | std::ios::binary);
}

void EventFile::append(const Json& line) {
  stream_ << record_of(line) << std::flush;
  if (!stream_) throw Error("cannot write {}: {}", path_.string(), std::strerror(errno));
}

std::string EventFile::record_of(const Json& line) const {
  BoardEvent event;
  event.set_step(line["step"]);
  event.set_wall_time(line["seconds"]);
  const auto add = [&](const std::string& tag, const Json& number) {
    if (!number.is_number()) return;
    BoardEvent::Value& value = *event.mutable_summary()->add_value();
    value.set_tag(tag);
    value.set_simple_value(number);
  };
  for (const auto& [key, value] : line.items()) {
    if (key != "step") add(key, value);
  }
  for (const auto& [node, names] : candidates_) {
    for (size_t k = 0; k < names.size(); ++k) {
      const Json::json_pointer weight = Json::json_pointer("/weights") / node / k;
      if (line.contains(weight)) add(node + "/" + names[k], line[weight]);
    }
  }
  return framed(event);
}

}  // namespace revdarts
