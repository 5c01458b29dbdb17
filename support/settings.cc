#include "support/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <memory>
#include <ranges>

#include "support/choices.h"
#include "support/error.h"
#include "support/setting.pb.h"
#include "support/text_format.h"

namespace revdarts {
namespace {

using google::protobuf::Message;
using google::protobuf::TextFormat;
using Field = google::protobuf::FieldDescriptor;

const Setting& declared(const Field& field) { return field.options().GetExtension(setting); }

// A message that only groups settings, as opposed to one that is itself a setting's value.
bool is_section(const Field& field) {
  return field.message_type() != nullptr && !field.is_repeated() && !declared(field).has_help();
}

auto fields_of(const Message& message) {
  const auto* type = message.GetDescriptor();
  return std::views::iota(0, type->field_count()) | std::views::transform([type](int i) { return type->field(i); });
}

bool is_set(const Message& owner, const Field& field) {
  const auto* reflection = owner.GetReflection();
  return field.is_repeated() ? reflection->FieldSize(owner, &field) > 0 : reflection->HasField(owner, &field);
}

struct Entry {
  std::string path;
  const Message* owner;
  const Field* field;

  bool has_value() const { return is_set(*owner, *field) || field->has_default_value(); }

  double number() const {
    const auto* reflection = owner->GetReflection();
    if (field->cpp_type() == Field::CPPTYPE_DOUBLE) return reflection->GetDouble(*owner, field);
    if (field->cpp_type() == Field::CPPTYPE_INT32) return reflection->GetInt32(*owner, field);
    return static_cast<double>(reflection->GetInt64(*owner, field));
  }

  std::string text() const {
    if (!has_value()) return "unset";
    TextFormat::Printer printer;
    printer.SetSingleLineMode(true);
    std::vector<std::string> items(field->is_repeated() ? owner->GetReflection()->FieldSize(*owner, field) : 1);
    for (int i = 0; i < std::ssize(items); ++i) {
      printer.PrintFieldValueToString(*owner, field, field->is_repeated() ? i : -1, &items[i]);
    }
    return fmt::format("{}", fmt::join(items, ","));
  }
};

std::vector<Entry> entries(const Message& settings, const std::string& prefix = "") {
  std::vector<Entry> result;
  for (const Field* field : fields_of(settings)) {
    const std::string path = prefix + std::string(field->name());
    if (is_section(*field)) {
      std::ranges::move(entries(settings.GetReflection()->GetMessage(settings, field), path + "."),
                        std::back_inserter(result));
    } else {
      result.push_back({path, &settings, field});
    }
  }
  return result;
}

void set_item(Message& owner, const Field& field, std::string_view path, std::string item) {
  const auto* reflection = owner.GetReflection();
  if (field.cpp_type() == Field::CPPTYPE_STRING) {
    field.is_repeated() ? reflection->AddString(&owner, &field, item) : reflection->SetString(&owner, &field, item);
    return;
  }
  if (const auto* type = field.enum_type()) {
    std::string name = item;
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
    if (type->FindValueByName(name) == nullptr) {
      throw UsageError("{} cannot be \"{}\". {}", path, item, suggest(item, names_in(*type)));
    }
    item = name;
  }
  const std::unique_ptr<Message> parsed(owner.New());
  try {
    parse_text(fmt::format("{}: {}", std::string(field.name()), item), path, *parsed);
    std::vector<const Field*> given;
    reflection->ListFields(*parsed, &given);
    if (given.size() > 1) throw UsageError("{} takes one value, not \"{}\"", path, item);
  } catch (const UsageError&) {
    if (field.message_type() != nullptr) throw;
    const auto type = field.cpp_type();
    const char* number = type == Field::CPPTYPE_DOUBLE ? "a number" : "a whole number";
    throw UsageError("{} takes {}, not \"{}\"", path, type == Field::CPPTYPE_BOOL ? "true or false" : number, item);
  }
  owner.MergeFrom(*parsed);
}

void clear_replaced(Message& base, const Message& top) {
  for (const Field* field : fields_of(top)) {
    if (!is_set(top, *field)) continue;
    if (is_section(*field)) {
      clear_replaced(*base.GetReflection()->MutableMessage(&base, field), top.GetReflection()->GetMessage(top, field));
    } else {
      base.GetReflection()->ClearField(&base, field);
    }
  }
}

}  // namespace

void overlay(Message& base, const Message& top) {
  clear_replaced(base, top);
  base.MergeFrom(top);
}

void set_path(Message& settings, std::string_view path, std::string_view value) {
  Message* owner = &settings;
  std::string_view rest = path;
  while (true) {
    const std::string name(rest.substr(0, rest.find('.')));
    const Field* field = owner->GetDescriptor()->FindFieldByName(name);
    const bool last = name.size() == rest.size();
    if (field != nullptr && !last && is_section(*field)) {
      owner = owner->GetReflection()->MutableMessage(owner, field);
      rest.remove_prefix(name.size() + 1);
      continue;
    }
    if (field == nullptr || !last || is_section(*field)) {
      // Offer the neighbours, and settings of the same name in other sections.
      std::vector<std::string> offered;
      for (const Entry& entry : entries(settings)) {
        const bool below = entry.path.starts_with(fmt::format("{}.", path));
        if (entry.owner == owner || below || entry.field->name() == name) offered.push_back(entry.path);
      }
      if (owner == &settings && offered.size() <= 1) offered = names_in(*settings.GetDescriptor());
      throw UsageError("unknown setting \"{}\". {}. `revdarts settings` lists them all", path, suggest(path, offered));
    }
    owner->GetReflection()->ClearField(owner, field);
    if (!field->is_repeated()) return set_item(*owner, *field, path, std::string(value));
    for (const auto item : std::views::split(value, ',')) set_item(*owner, *field, path, {item.begin(), item.end()});
    return;
  }
}

void check_ranges(const Message& settings) {
  for (const Entry& entry : entries(settings)) {
    const Setting& range = declared(*entry.field);
    if (!range.has_min() || !is_set(*entry.owner, *entry.field)) continue;
    const double value = entry.number();
    const bool inside = value >= range.min() && value <= range.max();
    if (!inside) throw UsageError("{} must be from {} to {}, not {}", entry.path, range.min(), range.max(), value);
  }
}

void make_explicit(Message& settings) {
  for (const Field* field : fields_of(settings)) {
    if (is_section(*field)) {
      make_explicit(*settings.GetReflection()->MutableMessage(&settings, field));
    } else if (field->has_default_value()) {
      const std::string value = Entry{.owner = &settings, .field = field}.text();
      if (!TextFormat::ParseFieldValueFromString(value, field, &settings)) throw Error("cannot restate {}", value);
    }
  }
}

std::vector<std::string> forbidden_changes(const Message& before, const Message& after) {
  const std::vector<Entry> old_entries = entries(before);
  const std::vector<Entry> new_entries = entries(after);
  std::vector<std::string> changes;
  for (size_t i = 0; i < old_entries.size(); ++i) {
    const Entry& was = old_entries[i];
    const Entry& now = new_entries[i];
    const Setting::OnResume rule = declared(*was.field).on_resume();
    if (was.text() == now.text() || rule == Setting::MAY_CHANGE) continue;
    if (rule == Setting::MAY_GROW && now.number() > was.number()) continue;
    changes.push_back(fmt::format("{}: was {}, now {}", was.path, was.text(), now.text()));
  }
  return changes;
}

std::string help_for(const Message& settings, std::string_view path) {
  for (const Entry& entry : entries(settings)) {
    if (entry.path == path) return declared(*entry.field).help();
  }
  throw Error("there is no setting {}", path);
}

bool is_list(const Message& settings, std::string_view path) {
  return std::ranges::any_of(entries(settings),
                             [&](const Entry& entry) { return entry.path == path && entry.field->is_repeated(); });
}

std::string describe_settings(const Message& settings) {
  std::string text;
  for (const Entry& entry : entries(settings)) {
    if (!declared(*entry.field).has_help()) continue;
    text += fmt::format("{} = {}\n    {}", entry.path, entry.text(), declared(*entry.field).help());
    if (const auto* type = entry.field->enum_type()) text += fmt::format(" ({})", fmt::join(names_in(*type), ", "));
    text += '\n';
  }
  return text;
}

}  // namespace revdarts
