#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <string>
#include <string_view>

namespace revdarts {

using TextLocations = google::protobuf::TextFormat::ParseInfoTree;

// Parses Protobuf text into `message`. An error names `origin` and the line, and lists what is allowed there.
void parse_text(const std::string& text, std::string_view origin, google::protobuf::Message& message,
                TextLocations* locations = nullptr);

template <typename Message>
Message parse_text(const std::string& text, std::string_view origin) {
  Message message;
  parse_text(text, origin, message);
  return message;
}

std::string to_text(const google::protobuf::Message& message);

// The `name()` of each of a descriptor's `count` members.
template <typename Member>
std::vector<std::string> member_names(int count, Member member) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.emplace_back(member(i)->name());
  return names;
}

inline std::vector<std::string> names_in(const google::protobuf::Descriptor& type) {
  return member_names(type.field_count(), [&](int i) { return type.field(i); });
}

inline std::vector<std::string> names_in(const google::protobuf::EnumDescriptor& type) {
  return member_names(type.value_count(), [&](int i) { return type.value(i); });
}

}  // namespace revdarts
