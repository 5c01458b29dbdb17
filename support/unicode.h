#pragma once

#include <string>
#include <string_view>

namespace revdarts {

bool is_utf8(std::string_view bytes);
std::u32string to_code_points(std::string_view text);
std::string to_utf8(std::u32string_view code_points);
std::string lowercase(std::string_view text);

// Unicode's White_Space and the four separator controls: the characters at which Python, and so sacreBLEU, splits.
bool is_space(char32_t code_point);

// Text as models see it: composed (NFC), with each run of breaking spaces and controls made one space, and trimmed.
std::string normalize(std::string_view text);

}  // namespace revdarts
