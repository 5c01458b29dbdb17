#pragma once

#include <memory>
#include <string>
#include <string_view>

struct UConverter;

namespace revdarts {

// Turns a stream of bytes into UTF-8.
class Decoder {
 public:
  // Throws if ICU has no encoding of this name.
  explicit Decoder(const std::string& encoding);

  // Appends to `text`. At bytes that do not decode it stops, and returns false. The stream ends with no bytes.
  bool decode(std::string_view bytes, std::string& text);

 private:
  std::unique_ptr<UConverter, void (*)(UConverter*)> converter_;
};

bool is_utf8(std::string_view bytes);
std::u32string to_code_points(std::string_view text);
std::string to_utf8(std::u32string_view code_points);
std::string lowercase(std::string_view text);

// Unicode's White_Space and the four separator controls: the characters at which Python, and so sacreBLEU, splits.
bool is_space(char32_t code_point);

// Text as models see it: composed (NFC), with each run of breaking spaces and controls made one space, and trimmed.
std::string normalize(std::string_view text);
// The same, with no-break spaces too. A translation may need to write them, but to its reader they are spaces.
std::string normalize_source(std::string_view text);

}  // namespace revdarts
