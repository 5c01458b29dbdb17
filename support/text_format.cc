#include "support/text_format.h"

#include <google/protobuf/io/tokenizer.h>

#include <regex>

#include "support/choices.h"
#include "support/error.h"

namespace revdarts {
namespace {

namespace pb = google::protobuf;

struct FirstError : pb::io::ErrorCollector {
  void RecordError(int at_line, pb::io::ColumnNumber /*column*/, absl::string_view message) override {
    if (!text.empty()) return;
    line = at_line + 1;
    // It quotes the user's token, and std::regex recurses once for each character.
    text = message.substr(0, 500);
  }

  int line = 0;
  std::string text;
};

const pb::EnumDescriptor* find_enum_field(const pb::Descriptor& type, const std::string& name) {
  for (int i = 0; i < type.field_count(); ++i) {
    const pb::FieldDescriptor& field = *type.field(i);
    if (field.name() == name && field.enum_type() != nullptr) return field.enum_type();
    if (field.message_type() == nullptr) continue;
    if (const auto* found = find_enum_field(*field.message_type(), name)) return found;
  }
  return nullptr;
}

// The parser's own messages say what is wrong, but not what would be right.
std::string with_choices(const std::string& error, const pb::Descriptor& root) {
  std::smatch match;
  if (std::regex_search(error, match, std::regex(R"re(type "(.+)" has no field named "(.+)")re"))) {
    if (const auto* type = root.file()->pool()->FindMessageTypeByName(match.str(1))) {
      return fmt::format("unknown field \"{}\". {}", match.str(2), suggest(match.str(2), names_in(*type)));
    }
  }
  if (std::regex_search(error, match, std::regex(R"re(enumeration value of "(.+)" for field "(.+)")re"))) {
    if (const auto* type = find_enum_field(root, match.str(2))) {
      return fmt::format("unknown {} \"{}\". {}", match.str(2), match.str(1), suggest(match.str(1), names_in(*type)));
    }
  }
  return error;
}

}  // namespace

void parse_text(const std::string& text, std::string_view origin, pb::Message& message, TextLocations* locations) {
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.WriteLocationsTo(locations);
  if (!parser.ParseFromString(text, &message)) {
    throw UsageError("{}:{}: {}", origin, error.line, with_choices(error.text, *message.GetDescriptor()));
  }
}

std::string to_text(const pb::Message& message) {
  pb::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  if (!printer.PrintToString(message, &text)) throw Error("cannot print a {}", std::string(message.GetTypeName()));
  return text;
}

}  // namespace revdarts
