#include "support/unicode.h"

#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/ustring.h>

#include "support/error.h"

namespace revdarts {
namespace {

icu::UnicodeString from_utf8(std::string_view text) {
  return icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
}

std::string utf8_of(const icu::UnicodeString& text) {
  std::string bytes;
  text.toUTF8String(bytes);
  return bytes;
}

// A byte-order mark inside a file is left over from joining files.
bool separates_words(UChar32 c) { return u_isWhitespace(c) != 0 || u_charType(c) == U_CONTROL_CHAR || c == 0xFEFF; }

}  // namespace

Decoder::Decoder(const std::string& encoding) : converter_(nullptr, ucnv_close) {
  UErrorCode status = U_ZERO_ERROR;
  converter_.reset(ucnv_open(encoding.c_str(), &status));
  ucnv_setToUCallBack(converter_.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status) != 0 || encoding.empty()) {
    throw UsageError("unknown encoding \"{}\". Use a name such as utf-8, utf-16, windows-1252, shift_jis or gb18030",
                     encoding);
  }
}

bool Decoder::decode(std::string_view bytes, std::string& text) {
  // No encoding makes more of a byte, or of what it has held back.
  std::u16string units(4 * (bytes.size() + 32), 0);
  char16_t* end = units.data();
  const char* source = bytes.data();
  UErrorCode status = U_ZERO_ERROR;
  ucnv_toUnicode(converter_.get(), &end, end + units.size(), &source, source + bytes.size(), nullptr,
                 static_cast<UBool>(bytes.empty()), &status);
  icu::UnicodeString(/*isTerminated=*/0, units.data(), static_cast<int32_t>(end - units.data())).toUTF8String(text);
  return U_SUCCESS(status) != 0;
}

bool is_utf8(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, bytes.data(), static_cast<int32_t>(bytes.size()), &status);
  return status != U_INVALID_CHAR_FOUND;
}

std::u32string to_code_points(std::string_view text) {
  const icu::UnicodeString units = from_utf8(text);
  std::u32string code_points;
  for (int32_t i = 0; i < units.length(); i = units.moveIndex32(i, 1)) code_points.push_back(units.char32At(i));
  return code_points;
}

std::string to_utf8(std::u32string_view code_points) {
  icu::UnicodeString units;
  for (const char32_t c : code_points) units.append(static_cast<UChar32>(c));
  return utf8_of(units);
}

std::string lowercase(std::string_view text) { return utf8_of(from_utf8(text).toLower(icu::Locale::getRoot())); }

bool is_space(char32_t code_point) {
  return u_isUWhiteSpace(static_cast<UChar32>(code_point)) != 0 || (code_point >= 0x1C && code_point <= 0x1F);
}

namespace {

std::string normalize(std::string_view text, bool all_spaces) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::UnicodeString composed = icu::Normalizer2::getNFCInstance(status)->normalize(from_utf8(text), status);
  if (U_FAILURE(status) != 0) throw Error("cannot normalise text: {}", u_errorName(status));

  icu::UnicodeString result;
  bool after_space = false;
  bool blank = true;
  for (int32_t i = 0; i < composed.length(); i = composed.moveIndex32(i, 1)) {
    const UChar32 c = composed.char32At(i);
    if (separates_words(c) || (all_spaces && is_space(c))) {
      after_space = true;
      continue;
    }
    if (after_space && result.length() > 0) result.append(u' ');
    result.append(c);
    after_space = false;
    blank = blank && is_space(c);
  }
  return blank ? std::string() : utf8_of(result);
}

}  // namespace

std::string normalize(std::string_view text) { return normalize(text, /*all_spaces=*/false); }

std::string normalize_source(std::string_view text) { return normalize(text, /*all_spaces=*/true); }

}  // namespace revdarts
