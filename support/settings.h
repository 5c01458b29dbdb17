#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

// Everything that follows from the schema of a settings message (see setting.proto).
namespace revdarts {

// Lays `top` over `base`. Unlike Protobuf's merge, a list replaces the list below it.
void overlay(google::protobuf::Message& base, const google::protobuf::Message& top);

// Sets the field at a dotted path from text as it is typed in a shell: bare names, in any case, and lists as a,b,c.
void set_path(google::protobuf::Message& settings, std::string_view path, std::string_view value);

// Throws if a value is outside the range that its field declares.
void check_ranges(const google::protobuf::Message& settings);

// Writes out the defaults, so that a saved copy means the same under later defaults.
void make_explicit(google::protobuf::Message& settings);

// The changes that a resumed run may not make, as "path: was A, now B".
std::vector<std::string> forbidden_changes(const google::protobuf::Message& before,
                                           const google::protobuf::Message& after);

// The meaning of the setting at a dotted path.
std::string help_for(const google::protobuf::Message& settings, std::string_view path);

// Whether there is a setting at this dotted path, and it holds a list.
bool is_list(const google::protobuf::Message& settings, std::string_view path);

// Every setting with its value and meaning, one to a line.
std::string describe_settings(const google::protobuf::Message& settings);

}  // namespace revdarts
